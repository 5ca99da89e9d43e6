ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow $(WERROR)
AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -I$(srcdir)/coll_base/format_once \
  -D_GNU_SOURCE -DOMPI_SKIP_MPICXX $(MPI_CFLAGS:-I%=-isystem %)
AM_CFLAGS = -std=gnu23 -fvisibility=hidden $(WARNINGS)
AM_CXXFLAGS = -std=c++23 -fvisibility=hidden -fvisibility-inlines-hidden -fno-lto $(WARNINGS)

# Programs carry their C++ runtime, as the component does, so they run where GCC 16 is not installed.
CXXLD = $(CXX) -static-libstdc++
LIBS = @LIBS@ $(CXX_RUNTIME)
# For the compiler wrappers that build tutti-peer.
export OMPI_CXX = $(CXXLD) -static-libgcc
export MPICH_CXX = $(OMPI_CXX)

BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES = weak_symbols.h
EXTRA_DIST = autogen.sh
EXTRA_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS = job_tests
TESTS = job_tests

# Everything that needs no MPI.
noinst_LTLIBRARIES = libtutti_base.la
libtutti_base_la_SOURCES = coll_base/format_once/format coll_base/format_once/formatter.cpp

# The commands, apart from main(), so that tests can link them.
noinst_LTLIBRARIES += libtutti_cli.la
libtutti_cli_la_SOURCES = cli/commands.hpp
libtutti_cli_la_LIBADD = libtutti_base.la $(MPI_LIBS)

bin_PROGRAMS = tutti
tutti_SOURCES = cli/main.cpp
tutti_LDADD = libtutti_cli.la
tutti_LDFLAGS = -Wl,--exclude-libs,ALL
# The library path may lead `tutti run` to the libmpi of a series that has other names for the persistent calls.
cli/bench/caller.lo: CPPFLAGS += -include weak_symbols.h

if UNIT_TESTS
check_PROGRAMS += unit_tests
TESTS += unit_tests
endif
unit_tests_SOURCES =
unit_tests_LDADD = libtutti_jobs.la libtutti_cli.la $(GTEST_LIBS)

# Tests that start mpirun.
job_tests_SOURCES =
job_tests_LDADD = libtutti_jobs.la libtutti_base.la $(GTEST_LIBS)

include coll_base/core.am
include coll_base/rules/rules.am
include verify/verify.am
include component/component.am
include cli/measure.am
include cli/profile.am
include tests/tests.am
include tests/start_up.am
include packaging/packaging.am

# `make tidy/FILE` runs clang-tidy on one source file; scripts/lint.sh does so for all.
# Left alone, it would read the headers of the distribution's GCC.
CLANG_TIDY = clang-tidy-22 --quiet --extra-arg=-fno-caret-diagnostics \
  --extra-arg=--gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))
tidy/%.cpp: $(BUILT_SOURCES)
	$(CLANG_TIDY) $(srcdir)/$*.cpp -- -std=c++23 $(DEFS) $(libtutti_jobs_la_CPPFLAGS) $(SIMGRID_CFLAGS)
tidy/%.c:
	$(CLANG_TIDY) $(srcdir)/$*.c -- -std=gnu23 $(DEFS) $(libtutti_host_la_CPPFLAGS)
