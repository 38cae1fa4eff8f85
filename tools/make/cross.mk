# `make ARCH=arm64` on x86-64. SYSROOT holds arm64's libraries; by default Debian's are fetched.

ifneq ($(ARCH),$(HOST_ARCH))
ifneq ($(ARCH),arm64)
$(error ARCH is $(ARCH), but the only cross-build is ARCH=arm64)
endif

TRIPLET := aarch64-linux-gnu
ifeq ($(origin CC),default)
CC := $(TRIPLET)-gcc
endif
ifeq ($(origin AR),default)
AR := $(TRIPLET)-ar
endif

ifeq ($(origin SYSROOT),undefined)
SYSROOT := $(shell $(PYTHON) -m tools.guest sysroot)
endif
ifeq ($(SYSROOT),)
$(error no libraries for arm64; set SYSROOT to a folder that holds them)
endif

SYSROOT_CPPFLAGS := -isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/$(TRIPLET)
SYSROOT_LDFLAGS := $(foreach folder,usr/lib lib,-L$(SYSROOT)/$(folder)/$(TRIPLET) \
	-Wl,-rpath-link=$(SYSROOT)/$(folder)/$(TRIPLET))
endif
