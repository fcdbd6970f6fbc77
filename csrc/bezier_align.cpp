// The operators' schemas and argument checks.
#include "bezier_align.h"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <limits>
#include <string>

namespace bcsr {
namespace {

#define BCSR_CHECK(condition, ...) TORCH_CHECK_VALUE(condition, "bezier_align: ", __VA_ARGS__)

// Kernels index within one plane with an int.
constexpr int64_t kMaxSize = std::numeric_limits<int>::max() / 2;

template <typename T>
void check_values(const Problem& p, const T* rois) {
  for (int64_t k = 0; k < p.rois; ++k) {
    const T* roi = rois + k * kRoiSize;
    BCSR_CHECK(
        std::all_of(roi, roi + kRoiSize, [](T value) { return std::isfinite(value); }),
        "roi ", k, " holds NaN or infinity; rois must be finite");
    BCSR_CHECK(
        p.has_image(roi[0]),
        "roi ", k, " has batch index ", roi[0], "; expected an integer in [0, ", p.images, ")");
  }
}

void check_tensors(const at::Tensor& input, const at::Tensor& rois) {
  BCSR_CHECK(input.dim() == 4, "input must have shape (N, C, H, W), got ", input.sizes());
  BCSR_CHECK(
      rois.dim() == 2 && rois.size(1) == kRoiSize,
      "rois must have shape (K, 17), a batch index and 8 (x, y) points; got ", rois.sizes());
  BCSR_CHECK(
      std::max({input.size(0), input.size(1), input.size(2) * input.size(3), rois.size(0)}) <=
          kMaxSize,
      "input ", input.sizes(), " or rois ", rois.sizes(), " is too large");
  BCSR_CHECK(
      input.device() == rois.device(),
      "input and rois must be on one device, got ", input.device(), " and ", rois.device());
  BCSR_CHECK(input.is_floating_point(), "input must be floating point, got ", input.scalar_type());
  const auto coordinates = at::toOpMathType(input.scalar_type());
  BCSR_CHECK(
      rois.scalar_type() == coordinates,
      "rois must be ", coordinates, " to match the input, got ", rois.scalar_type());
}

// For devices that have no kernel, so that they raise the same errors.
void check_arguments(const at::Tensor& input, const at::Tensor& rois, BCSR_OPTION_PARAMETERS) {
  check_rois(describe(input, rois, BCSR_OPTIONS), rois);
}

}  // namespace

Problem describe(const at::Tensor& input, const at::Tensor& rois, BCSR_OPTION_PARAMETERS) {
  check_tensors(input, rois);
  BCSR_CHECK(
      out_height > 0 && out_width > 0 && out_height <= kMaxSize / out_width,
      "output_size must be positive and under 2^30 cells, got (", out_height, ", ", out_width, ")");
  BCSR_CHECK(
      std::isfinite(static_cast<float>(spatial_scale)) && spatial_scale > 0,
      "spatial_scale must be positive and finite, got ", spatial_scale);
  BCSR_CHECK(
      sampling_ratio <= kMaxGrid,
      "sampling_ratio must be at most ", kMaxGrid, ", got ", sampling_ratio);

  Problem p;
  p.images = static_cast<int>(input.size(0));
  p.channels = static_cast<int>(input.size(1));
  p.height = static_cast<int>(input.size(2));
  p.width = static_cast<int>(input.size(3));
  p.rois = static_cast<int>(rois.size(0));
  p.out_height = static_cast<int>(out_height);
  p.out_width = static_cast<int>(out_width);
  p.spatial_scale = spatial_scale;
  p.sampling_ratio = static_cast<int>(std::max<int64_t>(sampling_ratio, 0));
  p.aligned = aligned;
  p.take_max = take_max;
  p.channels_last = input.stride(1) == 1 && !input.is_contiguous();
  return p;
}

void check_rois(const Problem& p, const at::Tensor& rois) {
  const at::Tensor host = rois.cpu().contiguous();
  if (host.scalar_type() == at::kDouble) {
    check_values(p, host.const_data_ptr<double>());
  } else {
    check_values(p, host.const_data_ptr<float>());
  }
}

void check_backward(
    const Problem& p, const at::Tensor& input, const at::Tensor& grad, const at::Tensor& winners) {
  const auto matches = [&](const at::Tensor& tensor, int64_t count) {
    return tensor.device() == input.device() &&
        tensor.sizes().equals({count, p.channels, p.out_height, p.out_width});
  };
  BCSR_CHECK(
      matches(grad, p.rois) && matches(winners, p.take_max ? p.rois : 0),
      "grad ", grad.sizes(), " and winners ", winners.sizes(), " do not match the forward pass");
}

TORCH_LIBRARY(bcsr, library) {
  library.set_python_module("bcsr.layers.bezier_align");
  const auto schema = [](const std::string& head, const std::string& returns) {
    return head + "Tensor input, Tensor rois, int out_height, int out_width, " +
        "float spatial_scale, int sampling_ratio, bool aligned, bool take_max) -> " + returns;
  };
  for (const std::string& text : {
           schema("bezier_align(", "(Tensor output, Tensor winners)"),
           schema("bezier_align_backward_input(Tensor grad, Tensor winners, ", "Tensor"),
           schema("bezier_align_backward_rois(Tensor grad, Tensor winners, ", "Tensor"),
       }) {
    library.def(text.c_str(), {at::Tag::pt2_compliant_tag});
  }
  library.def(schema("bezier_align_check(", "()").c_str(), TORCH_FN(check_arguments));
}

}  // namespace bcsr
