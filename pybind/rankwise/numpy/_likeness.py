"""The metaclass of the namespace's subclasses of NumPy's classes."""

import abc


class LikeItsBase(abc.ABCMeta):
    """For a class that stands for NumPy's, which its libraries and pickles go on making."""

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, subclass: type) -> bool:
        ours = cls.__module__.startswith("rankwise.")
        return (cls.__bases__[0] if ours else cls) in subclass.__mro__
