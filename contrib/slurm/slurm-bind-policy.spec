# Slurm refuses a plugin built for another release, and then no job starts. So the plugin's package
# requires the release that it was built for, such as 24.11: by default that of slurm-devel.
%{!?slurm_release: %global slurm_release %(rpm -q --qf '%%{VERSION}' slurm-devel | grep -oE '^[0-9]+\\.[0-9]+' || echo 0)}

%{!?python3_sitelib: %global python3_sitelib %{_prefix}/lib/python%(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')/site-packages}

Name:           slurm-bind-policy
Version:        0.2.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Slurm plugin that binds tasks and shares fabric contexts
License:        MIT
Source0:        libbind-%{version}.tar.xz

BuildRequires:  gcc
BuildRequires:  libpsm2-devel
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(hwloc) >= 2.2
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libfabric)
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  python3-devel
BuildRequires:  scdoc
BuildRequires:  slurm-devel

Requires:       slurm >= %{slurm_release}
Conflicts:      slurm >= %{slurm_release}.999
Requires:       %{name}-mux = %{version}-%{release}
Requires:       zlib
Recommends:     %{name}-tools

%description
This SPANK plugin adds --bind-policy to srun, sbatch and salloc. It places each
task on CPUs, memory, GPUs and adapters, and shares Omni-Path contexts where a
step would run out of them.

It is built for Slurm %{slurm_release}, and does nothing until plugstack.conf names it.

%package tools
Summary:        Command that plans, applies and checks the binding of tasks
Requires:       zlib

%description tools
bind-policy plans a step for this machine or another, binds a rank under any
launcher, shows what a task really has, and checks a node. It needs no Slurm.

%package mux
Summary:        Multiplexer of libfabric endpoints

%description mux
The policy word streams= preloads this library, so that one task can read more
streams than its node has Omni-Path contexts. The package also has the guard
that keeps a late sharer of a context from silencing the others.

%package libs
Summary:        Library that plans and applies the binding of tasks
Requires:       zlib

%description libs
libbind turns a policy into each task's CPUs, memory nodes and environment.

%package python
Summary:        Python package for libbind
BuildArch:      noarch
Requires:       %{name}-libs = %{version}-%{release}
Requires:       python3 >= 3.8

%description python
The module libbind plans a step for any topology, and binds the calling process.

%package devel
Summary:        Development files for libbind
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
The header, static library and manual for linking libbind into a launcher.

%prep
%setup -q -n libbind-%{version}

# Not the meson macros, which only some distributions have.
%build
%set_build_flags
meson setup build --buildtype=plain --prefix=%{_prefix} --libdir=%{_libdir} --mandir=%{_mandir} \
    -Dslurm=enabled -Dmux=enabled -Dman=enabled -Dtests=disabled -Dflux=false
meson compile -C build

%install
meson install -C build --no-rebuild --destdir %{buildroot}
install -D -m 644 -t %{buildroot}%{python3_sitelib}/libbind \
    contrib/python/libbind/*.py contrib/python/libbind/py.typed

%files
%license LICENSE
%doc README.md docs contrib/slurm/plugstack.conf
%{_libdir}/slurm/bind_policy.so
%{_mandir}/man8/*

%files tools
%license LICENSE
%{_bindir}/bind-policy
%dir %{_libdir}/libbind
%{_libdir}/libbind/libbind-hydra.so
%{_datadir}/bash-completion/completions/bind-policy
%{_mandir}/man1/*
%{_mandir}/man7/*

%files mux
%license LICENSE
%dir %{_libdir}/libbind
%{_libdir}/libbind/auto/
%{_libdir}/libbind/libbind-mux.so
%{_libdir}/libbind/share/

%files libs
%license LICENSE
%{_libdir}/libbind.so.*

%files python
%license LICENSE
%{python3_sitelib}/libbind/

%files devel
%{_includedir}/libbind.h
%{_libdir}/libbind.a
%{_libdir}/libbind.so
%{_libdir}/pkgconfig/libbind.pc
%{_mandir}/man3/*
