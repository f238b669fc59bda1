"""The block store: the workers' disks as one file system, `seal://`.

A file is a list of checksummed blocks. The scheduler's `Catalogue` knows the names (`Namespace`)
and where the blocks are (`Copies`), and can learn both again from the workers' `Disk`s alone.
Data moves only between those disks and whoever reads or writes it.
"""
