#!/usr/bin/env bash
# Makes the internal headers of an installed Open MPI that lacks them, by configuring a copy of the same release's
# source as that one was configured. Nothing is compiled.
#
#   make-headers.sh OMPI_INFO SOURCE-FOLDER-OR-TARBALL NEW-FOLDER
set -euo pipefail
readonly ompi_info=$1 source=$2 tree=$3

fail() {
  echo "$*" >&2
  exit 1
}

facts=$("$ompi_info" --all --parsable)
fact() { sed -n "\\,^$1:, { s,,,p; q; }" <<<"$facts"; }
release=$(fact ompi:version:full)
prefix=$(fact path:prefix)

# Of the options, only those can change a structure that switch a feature, or that choose one of the libraries whose
# headers Open MPI's include. The others name components and compilers, which this machine may lack.
options=()
while IFS= read -r -d '' option; do
  case $option in
    --enable-mpi-fortran* | --enable-mpi-java* | --enable-mpi-cxx* | --enable-oshmem* | --enable-mca-*) ;;
    --enable-* | --disable-* | --with*-ft | --with*-ft=* | --with-threads=* | --with-max-*) options+=("$option") ;;
    --with-pmix=/* | --with-hwloc=/* | --with-libevent=/*)
      library=${option%%=*}
      library=${library#--with-}
      [[ -f ${option#*=}/include/${library#lib}.h ]] || option=--with-$library=external
      options+=("$option")
      ;;
    --with-pmix | --with-hwloc | --with-libevent | --with-pmix=* | --with-hwloc=* | --with-libevent=*) options+=("$option") ;;
    FC=* | FCFLAGS=*) [[ $(fact compiler:fortran:sizeof:integer) != 8 ]] || options+=("$option") ;;
  esac
done < <(fact config:cli | xargs printf '%s\0')
# Fortran matters only where its integers are not C's.
[[ $(fact compiler:fortran:sizeof:integer) == 8 ]] || options+=(--disable-mpi-fortran)
options+=(--disable-oshmem --disable-io-romio --disable-dependency-tracking --without-cuda)
[[ $release == 4.* ]] || options+=(--with-prrte=no --disable-sphinx)

made_for="$source $release $prefix ${options[*]}"
[[ ! -e $tree/made-for || $(<"$tree/made-for") != "$made_for" ]] || exit 0

[[ -e $source ]] || fail "$source does not exist."
rm -rf "$tree"
mkdir -p "$tree"
if [[ -d $source ]]; then
  cp --archive "$source/." "$tree"
  chmod -R u+w "$tree"
else
  tar --extract --file "$source" --directory "$tree" --strip-components 1 || fail "$source is neither a folder nor a tarball."
fi
cd "$tree"
[[ -f VERSION && -f ompi/mca/coll/coll.h ]] || fail "$source does not hold Open MPI's source."
found=$(sed -n 's/^\(major\|minor\|release\)=//p' VERSION | paste --serial --delimiters .)
[[ $release =~ ^$found([^0-9]|$) ]] || fail "$source holds Open MPI $found, but $ompi_info belongs to $release."

# Tutti's own compiler settings are not for Open MPI.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBS
{
  [[ -x configure ]] || ./autogen.pl --no-oshmem
  ./configure "${options[@]}"
} >make-headers.log 2>&1 || fail "Configuring Open MPI failed. $PWD/make-headers.log ends with:
$(tail -n 5 make-headers.log)"

# On 4.1 this makes a structure longer. Its headers need nothing from CUDA's.
if [[ $(fact mca:mpi:base:param:mpi_built_with_cuda_support:value) == true ]]; then
  sed --in-place 's/^#define OPAL_CUDA_SUPPORT 0/#define OPAL_CUDA_SUPPORT 1/' opal/include/opal_config.h
fi
echo "$made_for" >made-for
