# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# MPI programs over the libfabric provider. These are too long for "make test".

.PHONY: mpi-programs test-mpi

mpi-programs: programs
	@tests/rig/install test mpi
	@$(MAKE) -s build/mpi/measure build/mpi/nap.so build/mpi/idle.so

build/mpi/%.so: tests/mpi/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Iinclude/uapi $(CFLAGS) -shared -fPIC -o $@ $<

build/mpi/measure: bench/mpi/measure.c
	@mkdir -p $(@D)
	mpicc.openmpi -D_GNU_SOURCE $(CFLAGS) $(LDFLAGS) -o $@ $<

# The script's opening comment lists the variables, which reach it from make's
# command line through the environment.
test-mpi: mpi-programs
	@tests/mpi/run $(GUEST_FLAGS)
