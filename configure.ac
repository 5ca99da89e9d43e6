AC_PREREQ([2.69])
AC_INIT([Tutti], [0.1.0])
AC_CONFIG_SRCDIR([coll_base/catalogue.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
: "${CXXFLAGS=-O2 -g}"
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])

PKG_CHECK_MODULES([MPI], [ompi-c])
PKG_CHECK_MODULES([HWLOC], [hwloc])
PKG_CHECK_MODULES([PMIX], [pmix])
PKG_CHECK_MODULES([FMT], [fmt])
PKG_CHECK_MODULES([GTEST], [gtest_main])
PKG_CHECK_MODULES([BENCHMARK], [benchmark])

AC_ARG_WITH([component-dir],
  [AS_HELP_STRING([--with-component-dir=DIR], [install the component in DIR @<:@LIBDIR/tutti@:>@])],
  [componentdir=$withval], [componentdir='${libdir}/tutti'])
AC_SUBST([componentdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
