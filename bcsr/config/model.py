"""The keys under MODEL, which travel in a model file."""

from detectron2.config import CfgNode

from bcsr.text.charset import ALPHANUMERIC, PRINTABLE_ASCII


def add_model_keys(model: CfgNode) -> None:
    _add_reader_keys(model)
    _add_recognizer_keys(model)
    _add_restorer_keys(model)


def _add_reader_keys(model: CfgNode) -> None:
    # The classes are these characters, then unknown and blank.
    model.ALPHABET = PRINTABLE_ASCII

    # ImageNet weights to start from: a safetensors file, or a model's name on Hugging Face.
    # MobilePyramid also takes bcsr://spotter, for that model's backbone.
    model.BACKBONE.WEIGHTS = ""
    # MobilePyramid: at strides 4, 8, 16 and 32.
    model.BACKBONE.CHANNELS = [32, 48, 64, 96]
    # MobilePyramid: how many of its stem and four stages keep their weights in training.
    model.BACKBONE.FROZEN_STAGES = 0

    model.PROPOSAL_HEAD = CfgNode()
    model.PROPOSAL_HEAD.NAME = "CropBezierHead"
    # The backbone's maps that a dense head reads, and the 3x3 convolutions in each of its towers.
    model.PROPOSAL_HEAD.IN_FEATURES = ["p3", "p4", "p5", "p6", "p7"]
    model.PROPOSAL_HEAD.CONVS = 4
    # DenseBezierHead: the channels of its towers, if not those of the maps.
    model.PROPOSAL_HEAD.WIDTH = 0
    # DenseBezierHead: the score from which a location proposes a word.
    model.PROPOSAL_HEAD.MIN_WORD_SCORE = 0.4
    # RibbonHead: the score from which a cell lies on a ribbon.
    model.PROPOSAL_HEAD.MIN_SCORE = 0.4
    # RibbonHead: what it marks, "words" and perhaps "lines".
    model.PROPOSAL_HEAD.MAPS = ["words"]
    # CropBezierHead: the weight of its loss.
    model.PROPOSAL_HEAD.LOSS_WEIGHT = 5.0
    # CropBezierHead: the share of the recognition loss's gradient that reaches the control points.
    model.PROPOSAL_HEAD.READER_GRADIENT = 0.03

    model.POOLER = CfgNode()
    # "pixels" is the image itself; other names are the backbone's.
    model.POOLER.IN_FEATURES = ["pixels"]
    # h_out of Eq. 7.
    model.POOLER.HEIGHT = 24
    # w_out of Eq. 6 is about BASE_WIDTH + WIDTH_PER_ASPECT * length / height of the text.
    model.POOLER.BASE_WIDTH = 16
    model.POOLER.WIDTH_PER_ASPECT = 20
    # Sub-samples along each side of a cell; 0 takes one for each pixel that it covers.
    model.POOLER.SAMPLING_RATIO = 0
    model.POOLER.MODE = "avg"
    model.POOLER.ALIGNED = True

    model.RECOGNITION_HEAD = CfgNode()
    model.RECOGNITION_HEAD.NAME = "ConvAttentionHead"
    # ConvAttentionHead: of three convolution stages, then of the sequence.
    model.RECOGNITION_HEAD.CHANNELS = [32, 64, 128, 192]
    # ConvAttentionHead: blocks in the second and third stage, then on the sequence.
    model.RECOGNITION_HEAD.DEPTHS = [1, 1, 3]
    # ConvAttentionHead: after these blocks on the sequence, a first guess informs the next block.
    model.RECOGNITION_HEAD.GUESS_AFTER = []
    # CRNNHead: the channels of each convolution. The LSTM is as wide as the last.
    model.RECOGNITION_HEAD.CONV_CHANNELS = [32, 64, 128, 192]
    # AttentionHead: the width of its decoder.
    model.RECOGNITION_HEAD.HIDDEN = 192
    # AttentionHead: the longest text, and the beam width, with 1 for greedy decoding.
    model.RECOGNITION_HEAD.MAX_LENGTH = 25
    model.RECOGNITION_HEAD.BEAMS = 1
    # AttentionHead: the weight of an added CTC loss, which speeds up the start of training.
    model.RECOGNITION_HEAD.CTC_WEIGHT = 0.0
    # A trained model whose recognition head this one takes over and keeps frozen.
    model.RECOGNITION_HEAD.FROZEN_FROM = ""
    # A CTC head's doubtful readings favour the words of this language or of "all".
    # Empty for no dictionary.
    model.RECOGNITION_HEAD.DICTIONARY = ""
    # A crop that is read with less certainty is read again: turned, stretched and by its outline.
    model.RECOGNITION_HEAD.RETRY_BELOW = 0.7

    # Logistic regressions that give the chance that a text is right: a weight for the logit of each
    # input, then an offset. If empty, the inputs are multiplied. tools/calibrate.py fits them.
    model.CONFIDENCE = CfgNode()
    # Of a reader. Its input is the probability of the text.
    model.CONFIDENCE.READING = []
    # Of a spotter. Its inputs are READING's result and the score of the ribbon.
    model.CONFIDENCE.WORD = []
    # Of a spotter. Its input is the product of WORD's results along a line.
    model.CONFIDENCE.LINE = []


def _add_recognizer_keys(model: CfgNode) -> None:
    model.RECTIFIER = CfgNode()
    model.RECTIFIER.NAME = "TPS"
    model.RECTIFIER.INPUT_SIZE = [64, 256]
    model.RECTIFIER.OUTPUT_SIZE = [32, 100]
    model.RECTIFIER.POINTS = 20
    # Of the localiser's first convolution.
    model.RECTIFIER.CHANNELS = 32

    model.HRNET = CfgNode()
    # Channels of the finest branch.
    model.HRNET.WIDTH = 32
    # Each coarser branch has twice as many, up to this number if it is not 0.
    model.HRNET.MAX_WIDTH = 0
    # Exchange units in the stages with two, three and four branches.
    model.HRNET.UNITS = [1, 4, 3]
    model.HRNET.BLOCKS = 4

    model.RECOGNIZER = CfgNode()
    # The supervised attention module on the finest map.
    model.RECOGNIZER.SAM = True
    # How coarse maps reach the finest one's size: "transposed" or "bilinear".
    model.RECOGNIZER.FUSION = "transposed"
    model.RECOGNIZER.FUSED_CHANNELS = 64
    # "transposed", "bilinear", or empty for no such branch.
    model.RECOGNIZER.SR_BRANCH = "transposed"
    # lambda_1 of the HRNet paper's Eq. 3.
    model.RECOGNIZER.SR_WEIGHT = 0.1
    # The largest sigma of the Gaussian blur in training, in rectified pixels.
    model.RECOGNIZER.MAX_BLUR = 1.5


def _add_restorer_keys(model: CfgNode) -> None:
    model.PRIOR = CfgNode()
    # Empty for no prior. The reader inside is built from the keys above.
    model.PRIOR.NAME = "SpotterPrior"
    # The trained reader to start from.
    model.PRIOR.WEIGHTS = ""
    # The set A of Eq. 2, less its blank.
    model.PRIOR.CHARACTERS = ALPHANUMERIC
    # Whether the reader learns, by the TP loss.
    model.PRIOR.TUNE = False
    # Of the TP transformer's four blocks. The last equals SR.WIDTH, or the first of SR.CHANNELS.
    model.PRIOR.CHANNELS = [512, 128, 64, 64]
    # "columns" as in the paper, or "curve" to paint the prior along the text.
    model.PRIOR.PLACEMENT = "columns"
    # The share of training crops that get a blank or a wrong prior.
    model.PRIOR.NOISE = 0.0
    # The share whose prior is moved towards the true text, as a dictionary or a pattern moves it.
    model.PRIOR.TRUTH = 0.0
    # Whether training reads along a sample's own curves where it has any, and not the reader's.
    model.PRIOR.GIVEN_CURVES = False
    # If not 0, the width to which the prior is reduced before the TP transformer's blocks.
    model.PRIOR.EMBEDDING = 0

    model.SR = CfgNode()
    model.SR.NAME = "TSRN"
    # TextUNet: the channels of each level, from the finest down.
    model.SR.CHANNELS = []
    # TextUNet: the stride of its finest level. It sees a line 16 times as many pixels high.
    model.SR.CELL = 2
    # TSRN: the channels of all its blocks.
    model.SR.WIDTH = 64
    # TSRN's number of TPGBs, its mask channel, and the LR [height, width] of its training-time
    # thin-plate spline (empty for none).
    model.SR.BLOCKS = 5
    model.SR.MASK = False
    model.SR.ALIGN_SIZE = []

    # The share of the network's change that is applied at a doubtful and at a certain character.
    model.SR.STRENGTH = [1.0, 1.0]

    model.SR.LOSS = CfgNode()
    # The norm of Eq. 8.
    model.SR.LOSS.PIXEL_NORM = 1
    # "sum" over a prior's elements, as Eq. 9 is written, or their "mean".
    model.SR.LOSS.TP_REDUCTION = "mean"
    # TP_L1 and TP_KL are alpha and beta of Eq. 10, and count only with PRIOR.TUNE. GRADIENT is
    # TSRN's gradient profile loss. FEATURE and TEXT have the frozen reader judge the result.
    model.SR.LOSS.WEIGHTS = CfgNode(
        {"PIXEL": 1.0, "TP_L1": 0.9, "TP_KL": 0.9, "GRADIENT": 0.0, "FEATURE": 0.0, "TEXT": 0.0}
    )
