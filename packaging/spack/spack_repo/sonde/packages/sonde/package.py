# mypy: ignore-errors
import os

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import depends_on, license, requires, variant, version


class Sonde(CMakePackage):
    """A performance tool for unmodified MPI, OpenMP, Charm++ and GPU programs: profiles, traces, predictions for
    other machines, tuning of numerical libraries, and experiments."""

    # The archive that `make dist` writes, in the folder where Spack is run or in a mirror. It needs no Node.js.
    url = f"file://{os.getcwd()}/sonde-0.1.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.1.0")

    variant("viewer", default=True, description="sonde view")
    variant("papi", default=True, description="PAPI's events in --counters")
    variant("otf2", default=True, description="Import and export of OTF2")
    variant("isal", default=False, description="Faster import of gzipped Projections logs")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of", msg="sonde has no patcher for this processor")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")

    # There is no MPI here: one build serves Open MPI, MPICH and the libraries that share their ABIs.
    depends_on("elfutils@0.176:")
    depends_on("glib@2.56:")
    depends_on("hwloc@2.1:")
    depends_on("jansson@2.11:")
    depends_on("libiberty+pic")
    depends_on("libyaml")
    depends_on("sqlite@3.26:")
    depends_on("zlib-api")
    depends_on("zstd@1.4.4:")
    depends_on("zydis@4:", when="target=x86_64:")
    depends_on("zycore-c", when="target=x86_64:")

    depends_on("libmicrohttpd@0.9.59:", when="+viewer")
    depends_on("papi@6:", when="+papi")
    depends_on("libpfm4", when="+papi")
    depends_on("otf2@3:", when="+otf2")
    depends_on("isa-l@2.30:", when="+isal")

    def cmake_args(self):
        return [
            self.define("SONDE_TESTS", False),
            self.define_from_variant("SONDE_WITH_VIEWER", "viewer"),
            self.define_from_variant("SONDE_WITH_PAPI", "papi"),
            self.define_from_variant("SONDE_WITH_OTF2", "otf2"),
            self.define_from_variant("SONDE_WITH_ISAL", "isal"),
        ]
