"""Errors that a user can act on. Each message gives the fact, then the way out."""


class StreamgazeError(Exception):
    """The base of every error that streamgaze raises on purpose."""


class DataWarning(UserWarning):
    """Some of the data was left out, or may have been misread."""


class StudyError(StreamgazeError):
    """A study file is wrong, or lacks what the job needs."""


class InputError(StreamgazeError):
    """Samples, a command or an argument were not in a form that streamgaze takes."""


class FileFormatError(StreamgazeError):
    """A recording, table or AOI file can't be read, or can be read in more than one way."""


class NotARecordingError(FileFormatError):
    """A file is something else, such as labels or notes. In a folder of recordings it is passed over."""

    def __init__(self, path: object, what: str, way_out: str) -> None:
        super().__init__(path, what, way_out)

    def __str__(self) -> str:
        return "{} is {}. {}".format(*self.args)


class OutputError(StreamgazeError):
    """A result can't be written where it was asked for."""


class ModelError(StreamgazeError):
    """A model file is damaged or comes from a newer version."""


class ModelMismatchError(ModelError):
    """A model was trained on other AOIs, or another kind of data, than it is given."""


class TrainingError(StreamgazeError):
    """The data can't support the model or comparison that was asked for."""


class StreamError(StreamgazeError):
    """An LSL stream can't be chosen or understood."""


class DeviceError(StreamgazeError):
    """A tracker or its SDK is absent, or refuses a setting."""


class ServiceError(StreamgazeError):
    """The live service can't start, doesn't answer, or refused a request."""
