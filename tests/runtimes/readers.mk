# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/big_capture
run-bench: $(W)/big_capture

$(W)/big_capture: $(BUILD)/tests/bench/big_capture.o $(filter-out $(BUILD)/user/cli/%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)
-include $(BUILD)/tests/bench/big_capture.d
