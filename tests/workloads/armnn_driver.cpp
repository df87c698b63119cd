// SPDX-License-Identifier: BSD-2-Clause
// Stands in for android-nn-driver: its class and function names, around the real Arm NN.
#include "network.hpp"
#include "workload.h"

namespace armnn_driver
{
namespace hal_1_0
{
class HalPolicy;
}
namespace hal_1_2
{
class HalPolicy;
}
namespace hal_1_3
{
class HalPolicy;
}
struct CallbackContext_1_2 {
};
struct CallbackContext_1_3 {
};

// Two milliseconds of the driver's own work surround the inference.
static inline bool execute(Model &model)
{
	spin_us(1500);
	bool ok = model.run() == armnn::Status::Success;
	spin_us(500);
	return ok;
}

template <typename HalVersion> struct ArmnnPreparedModel {
	TRACED void ExecuteGraph(Model &model)
	{
		execute(model);
	}
	// The driver's warm-up, which serves no request.
	TRACED bool ExecuteWithDummyInputs(Model &model)
	{
		return execute(model);
	}
};

template <typename HalVersion> struct ArmnnPreparedModel_1_2 {
	template <typename Context> TRACED bool ExecuteGraph(Model &model, Context)
	{
		return execute(model);
	}
};

template <typename HalVersion> struct ArmnnPreparedModel_1_3 {
	template <typename Context> TRACED bool ExecuteGraph(Model &model, Context)
	{
		return execute(model);
	}
};
} // namespace armnn_driver

template <typename Call> static void timed(Call call)
{
	long long start = clock_ns();

	call();
	printf("{\"duration_ns\": %lld}\n", clock_ns() - start);
}

int main()
{
	using namespace armnn_driver;
	auto runtime = armnn::IRuntime::Create({});
	Model model(*runtime, *make_classifier(""));

	ArmnnPreparedModel<hal_1_0::HalPolicy>().ExecuteWithDummyInputs(model);
	for (int i = 0; i < 40; i++) {
		timed([&] { ArmnnPreparedModel<hal_1_0::HalPolicy>().ExecuteGraph(model); });
		timed([&] {
			ArmnnPreparedModel_1_2<hal_1_2::HalPolicy>().ExecuteGraph(
				model, CallbackContext_1_2());
		});
		timed([&] {
			ArmnnPreparedModel_1_3<hal_1_3::HalPolicy>().ExecuteGraph(
				model, CallbackContext_1_3());
		});
	}
}
