# TUTTI_MISSING(WHAT, DEBIAN-PACKAGES, [OTHER-WAY])
AC_DEFUN([TUTTI_MISSING], [AC_MSG_ERROR([$1 was not found.
  On Debian or Ubuntu: sudo apt-get install $2[]m4_ifval([$3], [
  $3])])])

# TUTTI_REQUIRE(VARIABLE-PREFIX, PKG-CONFIG-MODULE, WHAT, DEBIAN-PACKAGES)
AC_DEFUN([TUTTI_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [],
  [TUTTI_MISSING([$3], [$4], [If it is in a prefix of its own, add its pkgconfig folder to PKG_CONFIG_PATH.])])])

# TUTTI_REQUIRE_HEADER(HEADER, WHAT, DEBIAN-PACKAGES)
AC_DEFUN([TUTTI_REQUIRE_HEADER], [AC_CHECK_HEADER([$1], [],
  [TUTTI_MISSING([$2], [$3], [If it is in a prefix of its own, pass CPPFLAGS=-IPREFIX/include.])], [ ])])

# TUTTI_OMPI_PATH(NAME): one of the folders that ompi_info lists.
AC_DEFUN([TUTTI_OMPI_PATH], [$(AS_ECHO(["$ompi_paths"]) | sed -n '/^path:$1:/ { s///p; q; }')])

# Finds the Open MPI whose ompi_info is first on PATH, and its internal headers.
AC_DEFUN([TUTTI_OPEN_MPI], [
AC_ARG_VAR([OMPI_INFO], [ompi_info of the Open MPI to build for])
AC_PATH_PROG([OMPI_INFO], [ompi_info])
AS_IF([test -z "$OMPI_INFO" || ! ompi_paths=$("$OMPI_INFO" --path all --parsable)],
  [TUTTI_MISSING([Open MPI], [openmpi-bin libopenmpi-dev], [Or put your Open MPI's bin folder on PATH.])])
ompi_bin_dir=TUTTI_OMPI_PATH([bindir])
ompi_lib_dir=TUTTI_OMPI_PATH([libdir])
ompi_header_dir=TUTTI_OMPI_PATH([pkgincludedir])
ompi_component_dir=TUTTI_OMPI_PATH([pkglibdir])
AC_SUBST([ompi_component_dir])

# An Open MPI that bundles PMIx and hwloc installs their pkg-config files beside its own.
export PKG_CONFIG_PATH="$ompi_lib_dir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
TUTTI_REQUIRE([MPI], [ompi-c], [Open MPI's development package], [libopenmpi-dev])
ompi_version=$($PKG_CONFIG --modversion ompi-c)
AS_CASE([$ompi_version], [4.1.* | 5.0.* | 6.0.*], [],
  [AC_MSG_ERROR([Tutti needs Open MPI 4.1, 5.0 or 6.0, but $OMPI_INFO belongs to $ompi_version.])])

# Debian's plain names may lead to another MPI.
AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [mpirun], [$ompi_bin_dir])
AC_PATH_PROGS([MPIFORT], [mpifort.openmpi mpifort], [false], [$ompi_bin_dir])
# The wrapper exists even in an Open MPI without Fortran bindings.
printf 'use mpi\nend\n' >conftest.f90
AM_CONDITIONAL([HAVE_FORTRAN], ["$MPIFORT" -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1])
rm -f conftest.f90 conftest.o

AC_ARG_WITH([ompi-build],
  [AS_HELP_STRING([--with-ompi-build=DIR],
    [take Open MPI's internal headers from the configured tree in which it was built])])
AC_ARG_WITH([ompi-source],
  [AS_HELP_STRING([--with-ompi-source=DIR_OR_TARBALL],
    [make Open MPI's internal headers from the source of the same release])])
AS_IF([test "${with_ompi_source:-no}" != no], [
  AC_MSG_NOTICE([making Open MPI's internal headers from $with_ompi_source, which takes a few minutes])
  with_ompi_build=$PWD/ompi-headers
  CC=$CC CXX=$CXX "$srcdir/host/make-headers.sh" "$OMPI_INFO" "$with_ompi_source" "$with_ompi_build" ||
    AC_MSG_ERROR([Open MPI's internal headers could not be made.])
])
AC_MSG_CHECKING([for Open MPI's internal headers])
AS_IF([test "${with_ompi_build:-no}" != no], [
  AS_IF([test ! -f "$with_ompi_build/opal/include/opal_config.h"],
    [AC_MSG_ERROR([$with_ompi_build is not a configured Open MPI tree: it has no opal/include/opal_config.h.])])
  ompi_build=$(cd "$with_ompi_build" && pwd)
  ompi_build_version=$(sed -n 's/^OMPI_VERSION = //p' "$ompi_build/Makefile")
  AS_IF([test "$ompi_build_version" != "$ompi_version"],
    [AC_MSG_ERROR([$ompi_build holds Open MPI $ompi_build_version, but $OMPI_INFO belongs to $ompi_version.])])
  ompi_source=$(cd "$ompi_build" && cd "$(sed -n 's/^top_srcdir = //p' Makefile)" && pwd)
  for tree in "$ompi_build" "$ompi_source"; do
    for folder in . opal/include ompi/include orte/include; do
      AS_VAR_APPEND([OMPI_INTERNAL_CPPFLAGS], [" -isystem $tree/$folder"])
    done
  done
  # The headers of the libevent, hwloc and PMIx that it was configured with.
  for flag in $(sed -n 's/^CPPFLAGS = //p' "$ompi_build/Makefile"); do
    AS_CASE([$flag], [-I/*], [AS_VAR_APPEND([OMPI_INTERNAL_CPPFLAGS], [" -isystem ${flag@%:@-I}"])])
  done
  AC_MSG_RESULT([$ompi_build])
], [test -f "$ompi_header_dir/ompi/mca/coll/coll.h"], [
  OMPI_INTERNAL_CPPFLAGS="-isystem $ompi_header_dir -idirafter \$(top_srcdir)/host/missing"
  AC_MSG_RESULT([$ompi_header_dir])
], [
  AC_MSG_RESULT([no])
  AC_MSG_ERROR([This Open MPI was installed without its internal headers.
  Get openmpi-$ompi_version.tar.bz2 from the Open MPI project's download page, and run:
    $[0] --with-ompi-source=openmpi-$ompi_version.tar.bz2 $ac_configure_args
  If you still have the tree in which it was built, --with-ompi-build=DIR is quicker.])
])
AC_SUBST([OMPI_INTERNAL_CPPFLAGS])

# The component must load even into an Open MPI that lacks some of these symbols, to say that it does not fit.
# MPI_CONVERSION_FN_NULL is a symbol for Fortran and a macro for C.
for library in libmpi.so libopen-pal.so libopen-rte.so; do
  test ! -f "$ompi_lib_dir/$library" || $NM --dynamic --defined-only "$ompi_lib_dir/$library"
done | sed -n '/ MPI_CONVERSION_FN_NULL$/d
  s/.* \(\(ompi\|opal\|orte\|mca\|MPI\|MPIX\|PMPI\)_[[A-Za-z0-9_]]*\)$/#pragma weak \1/p' >conftest.weak
cmp -s conftest.weak weak_symbols.h || mv conftest.weak weak_symbols.h
])

# Makes the check that the component makes in every job. It needs PMIX_CFLAGS and HWLOC_CFLAGS.
AC_DEFUN([TUTTI_CHECK_FIT], [
AC_MSG_CHECKING([whether those headers fit the installed library])
cat >conftest.c <<'END'
#include <stdio.h>
#include "host/fit.h"
int main(void) { return tutti_host_misfit() != NULL && puts(tutti_host_misfit()); }
END
fit_flags="-std=gnu23 -D_GNU_SOURCE -I. -I$srcdir $CPPFLAGS $MPI_CFLAGS $PMIX_CFLAGS $HWLOC_CFLAGS
  $(AS_ECHO(["$OMPI_INTERNAL_CPPFLAGS"]) | sed "s|\$(top_srcdir)|$srcdir|")"
AS_IF([! { $CC $fit_flags -shared -fPIC "$srcdir/host/fit.c" -o conftest.so -Wl,--no-as-needed $MPI_LIBS &&
    $CC $fit_flags conftest.c ./conftest.so -Wl,--allow-shlib-undefined -o conftest; } >&AS_MESSAGE_LOG_FD 2>&1],
  [AC_MSG_FAILURE([Open MPI's internal headers do not compile.])],
  [test $cross_compiling = yes], [AC_MSG_RESULT([each job will tell])],
  [misfit=$(LD_LIBRARY_PATH=$ompi_lib_dir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ./conftest 2>&1)], [AC_MSG_RESULT([yes])],
  [AC_MSG_ERROR([They do not: a Tutti would be $misfit.])])
rm -f conftest conftest.c conftest.so
])
