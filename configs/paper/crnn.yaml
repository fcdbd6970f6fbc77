# A CRNN: the prior generator of bcsr-ablations/crnn-prior.yaml.
_BASE_: hrnet.yaml
MODEL:
  BACKBONE:
    NAME: ""
  RECTIFIER:
    NAME: Stretch
  RECOGNITION_HEAD:
    NAME: CRNNHead
    CONV_CHANNELS: [64, 128, 256, 256, 512, 256]
OUTPUT_DIR: output/paper/crnn
