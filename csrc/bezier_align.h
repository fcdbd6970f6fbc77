// The half of each operator that is the same on every device: checks, layout and allocation.
//
// A device supplies `Kernels`, a class with the three static functions that are called below, and
// registers them with `register_kernels`. Kernels get dense, non-empty tensors in the layout that
// `Problem::channels_last` names. They call `check_rois` themselves, since the time to do so
// depends on the device.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include <tuple>

#include "sampling.h"

// The arguments that end every schema.
#define BCSR_OPTION_PARAMETERS \
  int64_t out_height, int64_t out_width, double spatial_scale, int64_t sampling_ratio, \
      bool aligned, bool take_max
#define BCSR_OPTIONS out_height, out_width, spatial_scale, sampling_ratio, aligned, take_max

namespace bcsr {

// Raises ValueError unless the arguments are valid. Reads no tensor's values.
Problem describe(const at::Tensor& input, const at::Tensor& rois, BCSR_OPTION_PARAMETERS);

// Raises ValueError unless the values in `rois` are valid. Waits for their device.
void check_rois(const Problem& p, const at::Tensor& rois);

// Raises ValueError unless `grad` and `winners` match what the forward pass returns.
void check_backward(
    const Problem& p, const at::Tensor& input, const at::Tensor& grad, const at::Tensor& winners);

inline at::MemoryFormat layout(const Problem& p) {
  return p.channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
}

// `tensor` as the kernels read it.
inline at::Tensor dense(const Problem& p, const at::Tensor& tensor, at::ScalarType dtype) {
  return tensor.contiguous(layout(p)).to(dtype);
}

template <typename Kernels>
std::tuple<at::Tensor, at::Tensor> forward(
    const at::Tensor& input, const at::Tensor& rois, BCSR_OPTION_PARAMETERS) {
  const Problem p = describe(input, rois, BCSR_OPTIONS);
  const auto dtype = Kernels::storage_type(input.scalar_type());
  const auto allocate = [&](int64_t count, at::ScalarType type) {
    return at::empty(
        {count, p.channels, p.out_height, p.out_width}, input.options().dtype(type), layout(p));
  };
  at::Tensor output = allocate(p.rois, dtype);
  at::Tensor winners = allocate(take_max ? p.rois : 0, at::kInt);
  if (input.numel() == 0) {
    check_rois(p, rois);
    output.zero_();
    winners.zero_();
  } else if (p.rois > 0) {
    Kernels::forward(p, dense(p, input, dtype), rois.contiguous(), output, winners);
  }
  return {output.to(input.scalar_type()), winners};
}

// Reads the shape, dtype and layout of `input`, not its values.
template <typename Kernels>
at::Tensor backward_input(
    const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& input,
    const at::Tensor& rois, BCSR_OPTION_PARAMETERS) {
  const Problem p = describe(input, rois, BCSR_OPTIONS);
  check_backward(p, input, grad, winners);
  // Sums are kept in the precision of the coordinates, which is at least float32.
  at::Tensor grad_input = at::empty(input.sizes(), rois.options(), layout(p)).zero_();
  if (input.numel() > 0 && p.rois > 0) {
    const auto dtype = Kernels::storage_type(input.scalar_type());
    Kernels::backward_input(
        p, dense(p, grad, dtype), dense(p, winners, at::kInt), rois.contiguous(), grad_input);
  }
  return grad_input.to(input.scalar_type());
}

template <typename Kernels>
at::Tensor backward_rois(
    const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& input,
    const at::Tensor& rois, BCSR_OPTION_PARAMETERS) {
  const Problem p = describe(input, rois, BCSR_OPTIONS);
  check_backward(p, input, grad, winners);
  at::Tensor grad_rois = at::zeros(rois.sizes(), rois.options());
  if (input.numel() > 0 && p.rois > 0) {
    const auto dtype = Kernels::storage_type(input.scalar_type());
    Kernels::backward_rois(
        p, dense(p, grad, dtype), dense(p, winners, at::kInt), dense(p, input, dtype),
        rois.contiguous(), grad_rois);
  }
  return grad_rois;
}

template <typename Kernels>
void register_kernels(torch::Library& library) {
  library.impl("bezier_align", TORCH_FN(forward<Kernels>));
  library.impl("bezier_align_backward_input", TORCH_FN(backward_input<Kernels>));
  library.impl("bezier_align_backward_rois", TORCH_FN(backward_rois<Kernels>));
}

}  // namespace bcsr
