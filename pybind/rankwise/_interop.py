"""The public names for bringing data in and out."""

from rankwise import strings
from rankwise._blockcyclic import from_blockcyclic, to_blockcyclic
from rankwise._datasets import from_sliceable
from rankwise._datatypes import mpi_datatype
from rankwise._transfer import bcast, route, scatter

__all__ = [
    "bcast",
    "from_blockcyclic",
    "from_sliceable",
    "mpi_datatype",
    "route",
    "scatter",
    "strings",
    "to_blockcyclic",
]
