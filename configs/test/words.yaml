# The shipped reader on the seven word benchmarks.
_BASE_: ../fast/reader.yaml
MODEL:
  WEIGHTS: bcsr://reader
DATASETS:
  TEST: [iiit5k_test, svt_test, ic03_test, ic13_test, ic15_test, svtp_test, cute80_test]
TEST:
  BEST_METRIC: ""
OUTPUT_DIR: output/test/words
