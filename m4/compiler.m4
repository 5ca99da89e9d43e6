# Finds GCC 16, also where scripts/install-gcc.sh leaves it. Call it before AC_PROG_CC and AC_PROG_CXX.
AC_DEFUN([TUTTI_FIND_GCC], [
gcc_path=$PATH:$(cd "$srcdir" && pwd)/build-gcc/wrappers
AS_IF([test -z "$CC"], [AC_PATH_PROG([CC], [gcc-16], [gcc], [$gcc_path])])
AS_IF([test -z "$CXX"], [AC_PATH_PROG([CXX], [g++-16], [g++], [$gcc_path])])
])

# TUTTI_REQUIRE_GCC(LANGUAGE, COMPILER, HEADER, CONDITION)
AC_DEFUN([TUTTI_REQUIRE_GCC], [
AC_LANG_PUSH([$1])
AC_MSG_CHECKING([whether $2 is GCC 16 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <$3>
#if !($4)
#error too old
#endif]])], [AC_MSG_RESULT([yes])], [
  AC_MSG_RESULT([no])
  AC_MSG_ERROR([Tutti needs GCC 16 or later, which $2 is not.
  scripts/install-gcc.sh gets it from your distribution (g++-16) or from conda-forge (gxx_impl_linux-64=16).
  If you have it already, name it: CC=/path/to/gcc CXX=/path/to/g++])])
AC_LANG_POP([$1])
])

# Programs that load Tutti may bring an older C++ runtime, so Tutti carries its own libstdc++, and libgcc's
# arithmetic. Only the unwinder comes from libgcc_s, since a process must have just one. Call it after LT_INIT.
AC_DEFUN([TUTTI_OWN_CXX_RUNTIME], [
for library in libstdc++.a libstdc++exp.a; do
  AS_IF([test ! -f "$($CXX -print-file-name=$library)"],
    [AC_MSG_ERROR([$CXX has no $library. Some distributions have it in the package libstdc++-static.])])
done
AC_SUBST([CXX_RUNTIME], ['-l:libstdc++exp.a -l:libstdc++.a -lgcc'])
# For a shared object libtool names the runtime libraries itself, and so ignores -static-libstdc++.
postdeps_CXX=$(AS_ECHO(["$postdeps_CXX"]) | sed "s/-lstdc++/$CXX_RUNTIME/g")
])
