"""Records a few steps of a training job now and then, for podlake. It needs nothing but the job's own framework.

The callbacks are in the modules `transformers`, `lightning` and `keras` of this package.
"""

from podlake_recorder.recorder import Recorder

__all__ = ["Recorder"]
