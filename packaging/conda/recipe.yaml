# rattler-build build --recipe packaging/conda --variant openmpi=RELEASE
#
# Open MPI's source of that release, which conda's package lacks the internal headers of, must be at $OMPI_SOURCE.
context:
  version: 0.1.0

package:
  name: tutti
  version: ${{ version }}

source:
  path: ../..
  use_gitignore: true

build:
  # One build fits one build of Open MPI.
  string: ompi${{ openmpi | replace(".", "") }}_h${{ hash }}_0
  skip: not linux
  script:
    env:
      OMPI_SOURCE: ${{ env.get("OMPI_SOURCE") }}
    content:
      - ./autogen.sh
      - ./configure --prefix="$PREFIX" --with-ompi-source="$OMPI_SOURCE" --with-component-dir OMPI_INFO="$PREFIX/bin/ompi_info"
      - make -j"$CPU_COUNT"
      - make install

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - autoconf
    - automake
    - libtool
    - make
    - perl
    - pkg-config
  host:
    - openmpi
    - libhwloc
    - libxml2-devel # hwloc.pc asks for it
    - if: match(openmpi, ">=5")
      then: libpmix-devel
    - cli11
    - nlohmann_json
  run:
    - openmpi ==${{ openmpi }}
  # Tutti carries its own C++ runtime, so the environment needs no newer one than Open MPI's.
  ignore_run_exports:
    by_name: [libstdcxx, libgcc]
    from_package: [libhwloc, libxml2-devel]

tests:
  - script:
      - tutti doctor

about:
  summary: Faster collectives for Open MPI, steered by one rule file
  license: BSD-3-Clause
  license_file: LICENSE
