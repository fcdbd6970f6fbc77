# A prior from a CRNN (Table 1), trained by ../crnn.yaml.
_BASE_: ../bcsr.yaml
MODEL:
  PRIOR:
    NAME: RecognizerPrior
  BACKBONE:
    NAME: ""
  RECTIFIER:
    NAME: Stretch
  RECOGNITION_HEAD:
    NAME: CRNNHead
    CONV_CHANNELS: [64, 128, 256, 256, 512, 256]
OUTPUT_DIR: output/paper/bcsr-ablations/crnn-prior
