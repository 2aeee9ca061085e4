from . import association as association
from . import datasets as datasets
from . import feature_selection as feature_selection
from . import genesets as genesets
from . import io as io
from . import landscape as landscape
from . import mkl as mkl
from . import plotting as plotting
from . import preprocessing as preprocessing
from . import subtyping as subtyping
from . import tables as tables
from .association import BUFAMAssociator as BUFAMAssociator
from .association import RDNModuleFinder as RDNModuleFinder
from .feature_selection import RankSumSelector as RankSumSelector
from .genesets import GeneSetScorer as GeneSetScorer
from .landscape import FrozenPCALandscape as FrozenPCALandscape
from .mkl import SMOMKLClassifier as SMOMKLClassifier
from .mkl import SMOMKLClassifierCV as SMOMKLClassifierCV
from .preprocessing import CohortScaler as CohortScaler
from .preprocessing import GeneAggregator as GeneAggregator
from .preprocessing import HousekeepingRankNormalizer as HousekeepingRankNormalizer
from .preprocessing import RegularizedEMImputer as RegularizedEMImputer
from .subtyping import SparseKMeansSubtyper as SparseKMeansSubtyper
from .tables import merge_cohorts as merge_cohorts
from .tables import merge_views as merge_views

__version__: str
