# Installs what is missing and builds. Sourced by ./dev and the scripts here, in the repository's root.

# .ci/matrix sets these two, to keep each platform's build apart.
readonly build_dir=${RANKWISE_BUILD:-build}
readonly venv=${RANKWISE_VENV:-$PWD/.venv}
readonly python=$venv/bin/python
readonly jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# For each need, its packages for apt, dnf and conda. "-" where we know of none.
declare -rA system_packages=(
    [compiler]="gcc libc6-dev | gcc | c-compiler"
    [cmake]="cmake | cmake | cmake"
    [ninja]="ninja-build | ninja-build | ninja"
    [pkg-config]="pkg-config | pkgconf-pkg-config | pkg-config"
    [mpi]="mpich libmpich-dev | mpich-devel | mpich"
    [sleef]="libsleef-dev | sleef-devel | sleef"
    [check]="check | check-devel | check"
    [python]="python3-dev python3-venv | python3-devel | python"
    [clang-format-14]="clang-format-14 | - | clang-format-14"
    [clang-tidy-14]="clang-tidy-14 clang-14 libomp-14-dev | - | -"
    [clang]="clang libomp-dev | clang libomp-devel | clang llvm-openmp"
    [ccache]="ccache | ccache | ccache"
    [git]="git | git | git"
    [ip]="iproute2 | iproute | -"
    [slurmd]="slurmd slurmctld slurm-client munge | slurm-slurmd slurm-slurmctld munge | -"
    [qemu-aarch64]="qemu-user | qemu-user | -"
    [c++]="g++ | gcc-c++ | cxx-compiler"
    [aarch64-linux-gnu-gcc]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross | - | -"
)

# Tests for the thing, not for a package, so that another MPI or a conda environment is left alone.
have() {
    case $1 in
    compiler) echo '#include <stdio.h>' | "${CC:-cc}" -E - ;;
    mpi) mpicc -show && command -v mpiexec ;;
    sleef | check) pkg-config --exists "$1" ;;
    clang-tidy-14) command -v "$1" && echo '#include <omp.h>' | clang-14 -E - ;;
    clang) echo '#include <omp.h>' | clang -E - ;;
    aarch64-linux-gnu-gcc) echo '#include <stdio.h>' | "$1" -E - ;;
    python) "${PYTHON:-python3}" -c 'import ensurepip, os, sys, sysconfig
sys.exit(sys.version_info < (3, 11) or not os.path.exists(sysconfig.get_config_h_filename()))' ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

missing_of() {
    local need
    for need; do have "$need" || echo "$need"; done
}

# packages_for COLUMN NEED...
packages_for() {
    local column=$1 need
    shift
    for need; do cut -d'|' -f"$column" <<<"${system_packages[$need]}"; done |
        sed 's/ -\( \|$\)//' | xargs
}

install_with_apt() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    command -v apt-get >/dev/null && command -v "${as_root[0]}" >/dev/null || return 1
    echo "Installing $*"
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

need_system() {
    local missing
    mapfile -t missing < <(missing_of "$@")
    ((${#missing[@]})) || return 0
    # shellcheck disable=SC2046 # one word for each package
    install_with_apt $(packages_for 1 "${missing[@]}") || true
    mapfile -t missing < <(missing_of "$@")
    ((${#missing[@]})) || return 0
    cat >&2 <<END
Missing, and could not be installed: ${missing[*]}
Run one of these, then try again:
  sudo apt-get install $(packages_for 1 "${missing[@]}")
  sudo dnf install $(packages_for 2 "${missing[@]}")
  conda install -c conda-forge $(packages_for 3 "${missing[@]}")
With dnf's MPICH, also run: module load mpi/mpich-$(uname -m)
Python must be 3.11 or newer. Set PYTHON to use one other than python3.
END
    exit 1
}

# pip_install PYTHON PIP_ARGUMENT...: most of what is installed is never imported, or compiled.
pip_install() { "$1" -m pip install --quiet --disable-pip-version-check --no-compile "${@:2}"; }

# need_python PIP_ARGUMENT...: runs pip only the first time that it gets these arguments.
need_python() {
    local stamp
    stamp=$venv/installed-$(cksum <<<"$*" | cut -d' ' -f1)
    [[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
    [[ ! -e $stamp ]] || return 0
    echo "Installing into ${venv#"$PWD"/}: $*"
    pip_install "$python" "$@"
    touch "$stamp"
}

# After a build. Its wheel needs libmpi.so.12, which Debian calls libmpich.so.12. It looks in the
# venv first, where an empty library of that name can lead it to ours.
need_mpi4py() {
    local ours
    ours=$(ldd "$build_dir"/python/rankwise/_core.*.so | awk '$1 == "libmpich.so.12" { print $3 }')
    [[ -z $ours ]] || "${CC:-cc}" -shared -Wl,-soname,libmpi.so.12,--no-as-needed "$ours" \
        -o "$venv/lib/libmpi.so.12"
    need_python mpi4py
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# With ccache, builds in different folders share their kernels, which take most of the time.
use_ccache() {
    have ccache || return 0
    export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
}

export CMAKE_GENERATOR=Ninja PIP_ROOT_USER_ACTION=ignore
use_ccache

# Open MPI otherwise refuses root, and more ranks than cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

configure() {
    need_system compiler cmake ninja pkg-config mpi sleef check python
    need_python 'cloudpickle>=3.0' 'numpy>=2.0' 'threadpoolctl>=3.5'
    quietly cmake -S . -B "$build_dir" -DPython_EXECUTABLE="$python" -DRANKWISE_PYTHON=ON \
        -DRANKWISE_WERROR="${RANKWISE_WERROR:-OFF}"
}

# build TARGET...
build() {
    configure
    cmake --build "$build_dir" --parallel "$jobs" --target "$@"
    export PYTHONPATH=$PWD/$build_dir/python
    MPIEXEC=$(sed -n 's/^MPIEXEC_EXECUTABLE:[A-Z]*=//p' "$build_dir/CMakeCache.txt")
    export MPIEXEC
}

# run_ctest FOLDER OPTION...: one more test than cores, since those that launch jobs often wait.
run_ctest() {
    ctest --test-dir "$1" --parallel $((jobs + 1)) --output-on-failure --no-tests=error "${@:2}"
}

# run_each PREFIX NAME...: runs the functions PREFIX_NAME, and stops at the first that fails.
run_each() {
    local name started
    for name in "${@:2}"; do
        declare -F "$1_$name" >/dev/null && continue
        echo "There is no $1 \"$name\". Choose from:" $(compgen -A function "$1_" | cut -d_ -f2-) >&2
        exit 2
    done
    for name in "${@:2}"; do
        echo "== $name"
        started=$SECONDS
        "$1_$name"
        echo "== $name passed in $((SECONDS - started)) s"
    done
}

# sources PATTERN: the project's own files, whether or not this is a git checkout.
sources() {
    find core ufunc pybind include tests examples bench -type f -name "$1" | sort
}
