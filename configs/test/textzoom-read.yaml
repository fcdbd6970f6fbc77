# The shipped reader on TextZoom's LR crops as they are stored.
_BASE_: words.yaml
DATASETS:
  TEST: [textzoom_test_easy, textzoom_test_medium, textzoom_test_hard]
OUTPUT_DIR: output/test/textzoom-read
