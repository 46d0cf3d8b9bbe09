from .alignment import AlignedLog as AlignedLog
from .alignment import align as align
from .kinematics import integrate as integrate
from .reference_logs import attitude_error as attitude_error
from .reference_logs import read as read
from .reference_logs import start as start
from .reference_logs import with_one_bias as with_one_bias
