AC_PREREQ([2.69])
AC_INIT([Tutti], [0.1.0])
AC_CONFIG_SRCDIR([coll_base/catalogue.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
: "${CXXFLAGS=-O2 -g}"
TUTTI_FIND_GCC
AC_PROG_CC
AC_PROG_CXX
# Clang will do for the fuzzer, if it uses GCC 16's library. The tests on an emulated processor have only GCC 15.
AS_IF([test $cross_compiling = yes], [least_gcc=15], [least_gcc=16])
TUTTI_REQUIRE_GCC([C], [$CC], [stddef.h], [__GNUC__ >= $least_gcc || __clang_major__ >= 22])
TUTTI_REQUIRE_GCC([C++], [$CXX], [cstddef], [_GLIBCXX_RELEASE >= $least_gcc])
LT_INIT([disable-static pic-only])
TUTTI_OWN_CXX_RUNTIME
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [TUTTI_MISSING([pkg-config], [pkg-config])])

TUTTI_OPEN_MPI
TUTTI_REQUIRE([PMIX], [pmix], [PMIx], [libpmix-dev])
# 4.1 is asked through its own interface. Where it has PMIx built in, its pmix.pc names a library that is not there.
AS_CASE([$ompi_version], [4.*], [PMIX_LIBS=])
TUTTI_REQUIRE([HWLOC], [hwloc], [hwloc], [libhwloc-dev])
TUTTI_CHECK_FIT

AC_LANG_PUSH([C++])
TUTTI_REQUIRE_HEADER([CLI/Version.hpp], [CLI11], [libcli11-dev])
TUTTI_REQUIRE_HEADER([nlohmann/json_fwd.hpp], [nlohmann/json], [nlohmann-json3-dev])
AC_LANG_POP([C++])

# Inlining across the component's files saves a good part of a small call's time. For the last two flags, see
# coll_base/fieldwise.hpp.
AC_ARG_VAR([LTO_FLAGS], [link-time optimisation of the component; set it empty for none])
AS_IF([test -z "${LTO_FLAGS+set}" && $CXX -v 2>&1 | grep -q '^gcc version' && $CC -v 2>&1 | grep -q '^gcc version'],
  [LTO_FLAGS='-flto=auto -fno-plt -fno-tree-slp-vectorize -fno-store-merging'])

# Only tests and benchmarks need these.
PKG_CHECK_MODULES([GTEST], [gtest_main], [have_gtest=yes], [have_gtest=no])
PKG_CHECK_MODULES([BENCHMARK], [benchmark], [have_benchmark=yes], [have_benchmark=no])
PKG_CHECK_MODULES([SIMGRID], [simgrid], [have_simgrid=yes], [have_simgrid=no])
AC_PATH_PROGS([OLDER_CXX], [g++-12 g++-13 g++-14 g++-15])
AM_CONDITIONAL([HAVE_GTEST], [test $have_gtest = yes])
AM_CONDITIONAL([HAVE_BENCHMARK], [test $have_benchmark = yes])
AM_CONDITIONAL([HAVE_SIMGRID], [test $have_simgrid = yes])

AC_ARG_WITH([component-dir],
  [AS_HELP_STRING([--with-component-dir@<:@=DIR@:>@],
    [install the component in DIR, or without DIR in Open MPI's own component folder, where every job loads it
     @<:@LIBDIR/tutti@:>@])],
  [], [with_component_dir=no])
AS_CASE([$with_component_dir],
  [no], [componentdir='${libdir}/tutti'],
  [yes], [componentdir=$ompi_component_dir],
  [/*], [componentdir=$with_component_dir],
  [AC_MSG_ERROR([--with-component-dir needs an absolute path.])])
AC_SUBST([componentdir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([assertions], [AS_HELP_STRING([--enable-assertions], [also check the invariants that cost time])])
AS_IF([test "$enable_assertions" = yes], [AC_DEFINE([TUTTI_ALL_ASSERTIONS])])

AC_ARG_ENABLE([unit-tests],
  [AS_HELP_STRING([--disable-unit-tests], [let `make check' run only the tests that start MPI jobs])])
# ThreadSanitizer does not mix with the others.
AM_CONDITIONAL([SANITIZED], [test "${CXXFLAGS#*-fsanitize}" != "$CXXFLAGS"])
AM_CONDITIONAL([UNIT_TESTS], [test "$enable_unit_tests" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_ECHO(["
Tutti $PACKAGE_VERSION for Open MPI $ompi_version
  prefix:      $prefix
  component:   $componentdir
  tests:       $have_gtest (needs libgtest-dev)
  benchmarks:  $have_benchmark (needs libbenchmark-dev)
  simulation:  $have_simgrid (needs libsimgrid-dev)"])
