# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# MPI programs over the libfabric provider. These are too long for "make test".

MPI_GUEST = tests/rig/guest --cpus 1 --timeout 3600 $(GUEST_FLAGS)

.PHONY: mpi-programs test-mpi

mpi-programs: programs
	@tests/rig/install test mpi
	@$(MAKE) -s build/mpi/huge build/mpi/measure build/mpi/nap.so

build/mpi/nap.so: tests/mpi/nap.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(CFLAGS) -shared -fPIC -o $@ $<

build/mpi/huge: tests/mpi/huge.c
build/mpi/measure: bench/mpi/measure.c
build/mpi/huge build/mpi/measure:
	@mkdir -p $(@D)
	mpicc.openmpi -D_GNU_SOURCE $(CFLAGS) $(LDFLAGS) -o $@ $<

test-mpi: mpi-programs
	@$(MPI_GUEST) -- tests/mpi/programs.sh
	@$(MPI_GUEST) --mem 10000 -- tests/mpi/huge.sh
