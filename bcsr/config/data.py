"""The keys that choose and augment training data."""

from detectron2.config import CfgNode


def add_data_keys(cfg: CfgNode) -> None:
    # How often each of DATASETS.TRAIN is drawn; if empty, in proportion to its size, with
    # "synthetic" as large as the rest together.
    cfg.DATASETS.TRAIN_SHARES = []

    # Whether training changes the colours, framing and sharpness of real images.
    cfg.INPUT.AUGMENT = True
    # A reader's sharp crop is degraded up to one of these severities. At 1, it is barely legible.
    cfg.INPUT.SEVERITIES = [0.3, 0.65, 1.1]
    # Whether a ConvAttentionHead learns each accent once for all the letters that bear it.
    cfg.INPUT.SHARE_ACCENTS = False
    # Height and width of LR crops in TextZoom's protocol, by which restorers are tested, and the
    # share of their training batches that is stretched to it.
    cfg.INPUT.LR_SIZE = [16, 64]
    cfg.INPUT.LR_SIZE_SHARE = 1.0
    # Whether a restorer instead trains on lines and crops that are cut as the pipeline cuts them.
    cfg.INPUT.CANVASES = False
    # Training photos are cropped to no less than this share of each side, scaled, and at times
    # turned by right angles.
    cfg.INPUT.PHOTO_MIN_CROP = 0.5
    cfg.INPUT.PHOTO_SCALES = [1.0, 0.8, 0.5]
    cfg.INPUT.PHOTO_TURN_SHARE = 0.25
    # If not 0, training photos are instead cropped to squares of this size after scaling.
    cfg.INPUT.PHOTO_WINDOW = 0
    cfg.INPUT.PHOTO_DEGRADE_SHARE = 0.0
    # Training crops are shrunk to this height.
    cfg.INPUT.MAX_CROP_HEIGHT = 48
    # This many training photos stay decoded in memory, in each loader process.
    cfg.DATALOADER.CACHED_PHOTOS = 0
    # Batches are cut from this many batches' worth of crops, sorted by aspect ratio.
    cfg.DATALOADER.SORTED_BATCHES = 16
    # Each batch is trained on this many times, for a GPU that outruns the loader's processes.
    cfg.DATALOADER.BATCH_USES = 1

    # The dataset named "synthetic".
    cfg.INPUT.SYNTH = CfgNode()
    # Files or folders, each drawn equally often; empty for the few fonts that come installed.
    cfg.INPUT.SYNTH.FONTS = []
    # The same for "synthetic_print", which is level text in plain type, badly blurred.
    cfg.INPUT.SYNTH.PRINT_FONTS = []
    # "synthetic_lines" uses both, and also fonts of one width, of segment displays, of dots, of
    # number plates and of icons.
    cfg.INPUT.SYNTH.MONO_FONTS = []
    cfg.INPUT.SYNTH.DISPLAY_FONTS = []
    cfg.INPUT.SYNTH.DOT_FONTS = []
    cfg.INPUT.SYNTH.PLATE_FONTS = []
    cfg.INPUT.SYNTH.ICON_FONTS = []
    # Folders of photos without text, relative to the datasets folder.
    cfg.INPUT.SYNTH.BACKGROUNDS = []
    # A file with a word on each line, and the share of texts that come from it. The rest are
    # English words, numbers and random strings.
    cfg.INPUT.SYNTH.WORDS = ""
    cfg.INPUT.SYNTH.WORDS_SHARE = 1.0
    # Straight, slanted, curved and vertical.
    cfg.INPUT.SYNTH.LAYOUT_SHARES = [0.56, 0.27, 0.15, 0.02]
