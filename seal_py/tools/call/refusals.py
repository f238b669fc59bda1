from seal_py.calling.refusals import unsorted as unsorted
