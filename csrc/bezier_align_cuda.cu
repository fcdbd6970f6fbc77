// Runs the kernels of cuda_kernels.h on torch's tensors and streams.
#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "bezier_align.h"
#include "cuda_kernels.h"

namespace bcsr::cuda {

template <typename Kernel, typename... Data>
void launch(Kernel kernel, const Plan& plan, Data*... data) {
  kernel<<<plan.blocks(), kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(plan, data...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

namespace {

// Calls run(Stored{}, T{}) on the device of `stored`.
template <typename Run>
void dispatch(const at::Tensor& stored, Run run) {
  const c10::cuda::CUDAGuard guard(stored.device());
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, stored.scalar_type(), "bezier_align",
      [&] { run(scalar_t{}, at::opmath_type<scalar_t>{}); });
}

struct Kernels {
  static at::ScalarType storage_type(at::ScalarType input) { return input; }

  // The host checks a copy of the rois while the kernel runs. The backward passes get the same
  // rois, so they check nothing and never wait.
  static void forward(
      const Problem& p, const at::Tensor& input, const at::Tensor& rois, at::Tensor& output,
      at::Tensor& winners) {
    const at::Tensor host_rois = rois.to(rois.options().device(at::kCPU), /*non_blocking=*/true);
    c10::Event copied(at::kCUDA);
    copied.record(c10::cuda::getCurrentCUDAStream(rois.device().index()));
    dispatch(input, [&](auto stored, auto zero) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      Passes<Stored, T>::forward(
          p, input.const_data_ptr<Stored>(), rois.const_data_ptr<T>(), output.data_ptr<Stored>(),
          winners.data_ptr<int32_t>());
    });
    copied.synchronize();
    check_rois(p, host_rois);
  }

  static void backward_input(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& rois,
      at::Tensor& grad_input) {
    at::globalContext().alertNotDeterministic("bezier_align_backward_input");
    dispatch(grad, [&](auto stored, auto zero) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      Passes<Stored, T>::backward_input(
          p, grad.const_data_ptr<Stored>(), winners.const_data_ptr<int32_t>(),
          rois.const_data_ptr<T>(), grad_input.data_ptr<T>());
    });
  }

  static void backward_rois(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& input,
      const at::Tensor& rois, at::Tensor& grad_rois) {
    at::globalContext().alertNotDeterministic("bezier_align_backward_rois");
    dispatch(grad, [&](auto stored, auto zero) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      Passes<Stored, T>::backward_rois(
          p, grad.const_data_ptr<Stored>(), winners.const_data_ptr<int32_t>(),
          input.const_data_ptr<Stored>(), rois.const_data_ptr<T>(), grad_rois.data_ptr<T>());
    });
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(bcsr, CUDA, library) {
  register_kernels<Kernels>(library);
}

}  // namespace bcsr::cuda
