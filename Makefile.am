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
libtutti_cli_la_SOURCES =
nodist_libtutti_cli_la_SOURCES = joined/commands.cpp
commands_parts = cli/commands.hpp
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
nodist_unit_tests_SOURCES = joined/unit_tests.cpp
unit_tests_parts =
unit_tests_LDADD = libtutti_jobs.la libtutti_cli.la $(GTEST_LIBS)

# Tests that start mpirun.
nodist_job_tests_SOURCES = joined/job_tests.cpp
job_tests_parts =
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

distclean-local:
	rm -rf ompi-headers

# Most of a file's compile time goes into library templates that its neighbours need too. So joined/NAME.cpp includes
# all of NAME_parts, and their private names must differ.
JOINED = unit_tests job_tests commands suite rules component tune verify report measure algorithms engine threads \
  profile calls base
joined_parts = $(foreach name,$(JOINED),$($(name)_parts))
EXTRA_DIST += $(joined_parts)
DISTCLEANFILES += $(JOINED:%=joined/%.cpp)
$(JOINED:%=joined/%.cpp): joined/%.cpp: Makefile
	@$(MKDIR_P) joined && printf '#include "%s" // NOLINT\n' $(filter %.cpp,$($*_parts)) >$@.new && \
	  if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# `make tidy/FILE` runs clang-tidy on one source file, and `make tidy FILES=...` on those and all joined ones.
# Left alone, it would read the headers of the distribution's GCC.
CLANG_TIDY = clang-tidy-22 --quiet --extra-arg=-fno-caret-diagnostics \
  --extra-arg=--gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))
tidy: $(JOINED:%=tidy/joined/%.cpp) $(addprefix tidy/,$(filter-out $(joined_parts),$(FILES)))
tidy/%.cpp: %.cpp $(BUILT_SOURCES)
	$(CLANG_TIDY) $< -- -std=c++23 $(DEFS) $(libtutti_jobs_la_CPPFLAGS) $(SIMGRID_CFLAGS)
tidy/%.c:
	$(CLANG_TIDY) $(srcdir)/$*.c -- -std=gnu23 $(DEFS) $(libtutti_host_la_CPPFLAGS)
