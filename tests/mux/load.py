"""load.py MODULE ARGUMENT...: runs a module's main(), loaded as Python loads an extension."""
import ctypes
import os
import sys

words = [os.fsencode(word) for word in sys.argv[1:]]
module = ctypes.CDLL(sys.argv[1], mode=os.RTLD_LOCAL)
sys.exit(module.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))
