# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# "live" runs in a guest and "pure" anywhere. Both have the library built in, under sanitizers.
PROGRAMS := live pure
live_SOURCES := job.c model.c failures.c usage.c trial.c naive.c
pure_SOURCES := pure.c trial.c naive.c
BORROWED := tests/progs/kit/*.c collectives/*.c network/*.c
ARCHIVES = $(LIBHOMA)
LIBRARIES := -lm
include ../../../mk/folder.mk

SANITIZED := $(patsubst %.c,%.o,$(notdir $(wildcard $(TOP)/collectives/*.c))) pure.o

override CFLAGS += -Wno-missing-field-initializers
$(PROGRAMS) $(filter-out arithmetic.o,$(SANITIZED)): private override CFLAGS += \
	-fsanitize=address,undefined -fno-sanitize-recover=all
arithmetic.o: override CFLAGS += -fopenmp-simd -fno-trapping-math
