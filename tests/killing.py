"""Stopping a run of `filter` as a kill would."""

from textbits.jobs.filter.folder import LocalFolder


class Killed(BaseException):
    pass


def stop_after(steps, patch):
    """Kill the run at a rename or a deletion."""
    left = iter(range(steps))

    def mortal(step):
        def call(*arguments):
            if next(left, None) is None:
                raise Killed
            step(*arguments)

        return call

    patch.setattr(LocalFolder, "rename", mortal(LocalFolder.rename))
    patch.setattr(LocalFolder, "remove", mortal(LocalFolder.remove))
