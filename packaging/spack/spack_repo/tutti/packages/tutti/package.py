import pathlib

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import *


class Tutti(AutotoolsPackage):
    """Faster collectives for Open MPI, steered by one rule file."""

    # The checkout that holds this repository of packages.
    git = pathlib.Path(__file__).resolve().parents[6].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    # For Tutti alone: it carries its own C++ runtime, so any compiler may have built Open MPI.
    requires("%c,cxx=gcc@16:", msg="Tutti needs GCC 16")
    requires("platform=linux")

    for tool in ("autoconf", "automake", "libtool", "m4", "perl", "pkgconfig"):
        depends_on(tool, type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("openmpi@4.1,5.0,6.0")
    depends_on("hwloc")
    depends_on("pmix")

    def autoreconf(self, spec, prefix):
        Executable("./autogen.sh")()

    def configure_args(self):
        # Spack installs Open MPI without its internal headers, so they are made from its source, with its patches.
        open_mpi = self.spec["openmpi"].package
        open_mpi.do_patch()
        return [
            f"OMPI_INFO={open_mpi.prefix.bin.ompi_info}",
            f"--with-ompi-source={open_mpi.stage.source_path}",
        ]

    def test_doctor(self):
        """Check that the component fits its Open MPI."""
        Executable(self.prefix.bin.tutti)("doctor")
