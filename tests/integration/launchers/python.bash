# For the tests of the Python package.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; the helpers set others

PYTHON=/usr/bin/python3

# Has Python take the package from the sources, and the library from the build.
use_package_in_place() {
    export PYTHONPATH=$SOURCE_DIR/contrib/python LD_LIBRARY_PATH=$BUILD_DIR/libbind
    export PYTHONDONTWRITEBYTECODE=1
}
