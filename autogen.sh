#!/bin/sh
# Generates the configure script.
set -e
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install
