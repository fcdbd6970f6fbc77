# The shipped HRNet recogniser on the seven word benchmarks, with the PSNR of its SR branch.
_BASE_: ../ablation/hrnet.yaml
MODEL:
  WEIGHTS: bcsr://hrnet
DATASETS:
  TEST: [iiit5k_test, svt_test, ic03_test, ic13_test, ic15_test, svtp_test, cute80_test]
TEST:
  SR_BRANCH: true
OUTPUT_DIR: output/test/hrnet
