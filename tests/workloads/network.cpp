// SPDX-License-Identifier: BSD-2-Clause
#include "network.hpp"

#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <stdexcept>

using namespace armnn;

namespace
{
// Each layer takes the output of the one before it.
struct Builder {
	INetworkPtr network = INetwork::Create();
	IConnectableLayer *last = network->AddInputLayer(0, "input");
	std::vector<float> weights = std::vector<float>(1 << 16);

	explicit Builder(const TensorShape &shape)
	{
		last->GetOutputSlot(0).SetTensorInfo({ shape, DataType::Float32 });
		for (size_t i = 0; i < weights.size(); i++)
			weights[i] = static_cast<float>(i % 17) / 64 - 0.12F;
	}

	IConnectableLayer *add(IConnectableLayer *layer, const TensorShape &shape)
	{
		last->GetOutputSlot(0).Connect(layer->GetInputSlot(0));
		layer->GetOutputSlot(0).SetTensorInfo({ shape, DataType::Float32 });
		return last = layer;
	}

	ConstTensor tensor(const TensorShape &shape)
	{
		return { { shape, DataType::Float32 }, weights.data() };
	}

	void convolve(const std::string &name, unsigned size, unsigned from, unsigned to)
	{
		Convolution2dDescriptor conv;

		conv.m_StrideX = conv.m_StrideY = 1;
		conv.m_PadLeft = conv.m_PadRight = conv.m_PadTop = conv.m_PadBottom = 1;
		conv.m_DataLayout = DataLayout::NHWC;
		add(network->AddConvolution2dLayer(conv, tensor({ to, 3, 3, from }),
						   EmptyOptional(), name.c_str()),
		    { 1, size, size, to });
	}

	void relu(const std::string &name)
	{
		ActivationDescriptor relu;

		relu.m_Function = ActivationFunction::ReLu;
		add(network->AddActivationLayer(relu, name.c_str()),
		    last->GetOutputSlot(0).GetTensorInfo().GetShape());
	}

	IConnectableLayer *pool(const std::string &name, unsigned size)
	{
		Pooling2dDescriptor pool;

		pool.m_PoolWidth = pool.m_PoolHeight = pool.m_StrideX = pool.m_StrideY = 2;
		pool.m_DataLayout = DataLayout::NHWC;
		return add(network->AddPooling2dLayer(pool, name.c_str()), { 1, size, size, 8 });
	}

	INetworkPtr finish()
	{
		last->GetOutputSlot(0).Connect(
			network->AddOutputLayer(0, "output")->GetInputSlot(0));
		return std::move(network);
	}
};
} // namespace

INetworkPtr make_classifier(const std::string &prefix)
{
	Builder b({ 1, 24, 24, 3 });

	b.convolve(prefix + "conv1", 24, 3, 8);
	b.relu(prefix + "relu1");
	IConnectableLayer *skip = b.pool(prefix + "pool1", 12);
	b.convolve(prefix + "conv2", 12, 8, 8);
	b.relu(prefix + "relu2");
	b.add(b.network->AddAdditionLayer((prefix + "add").c_str()), { 1, 12, 12, 8 });
	skip->GetOutputSlot(0).Connect(b.last->GetInputSlot(1));
	b.pool(prefix + "pool2", 6);
	b.add(b.network->AddFullyConnectedLayer({}, b.tensor({ 288, 10 }), EmptyOptional(),
						(prefix + "dense").c_str()),
	      { 1, 10 });
	b.add(b.network->AddSoftmaxLayer({}, (prefix + "softmax").c_str()), { 1, 10 });
	return b.finish();
}

INetworkPtr make_chain(const std::vector<std::string> &names)
{
	Builder b({ 1, 4 });

	for (const std::string &name : names)
		b.relu(name);
	return b.finish();
}

Model::Model(IRuntime &runtime, const INetwork &network, const OptimizerOptions &options)
    : runtime(runtime)
{
	load(network, 0, 0, options);
}

Model::Model(IRuntime &runtime, const std::string &tflite_path) : runtime(runtime)
{
	auto parser = armnnTfLiteParser::ITfLiteParser::Create();
	INetworkPtr network = parser->CreateNetworkFromBinaryFile(tflite_path.c_str());

	load(*network,
	     parser->GetNetworkInputBindingInfo(0, parser->GetSubgraphInputTensorNames(0)[0]).first,
	     parser->GetNetworkOutputBindingInfo(0, parser->GetSubgraphOutputTensorNames(0)[0])
		     .first);
}

void Model::load(const INetwork &network, int input_id, int output_id,
		 const OptimizerOptions &options)
{
	const BackendId backend = getenv("BACKEND") ?: "CpuRef";

	if (runtime.LoadNetwork(id, Optimize(network, { backend }, runtime.GetDeviceSpec(),
					     options)) != Status::Success)
		throw std::runtime_error("Arm NN could not load the network");
	TensorInfo in = runtime.GetInputTensorInfo(id, input_id);
	TensorInfo out = runtime.GetOutputTensorInfo(id, output_id);

	input.assign(in.GetNumBytes(), 0x3e);
	output.resize(out.GetNumBytes());
	inputs = { { input_id, ConstTensor(in, input.data()) } };
	outputs = { { output_id, Tensor(out, output.data()) } };
}

Status Model::run()
{
	return runtime.EnqueueWorkload(id, inputs, outputs);
}

void Model::run_with_bad_input()
{
	runtime.EnqueueWorkload(id, { { inputs[0].first + 1, inputs[0].second } }, outputs);
}

unsigned Model::checksum() const
{
	unsigned sum = 0;

	for (unsigned char byte : output)
		sum = sum * 31 + byte;
	return sum;
}
