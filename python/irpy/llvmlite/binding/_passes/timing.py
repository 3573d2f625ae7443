"""How long passes take."""


class Timer:
    """While one is on, passes run at once, and it has how long each took."""

    def __init__(self) -> None:
        self.is_on = False
        self.seconds: dict[str, float] = {}

    def report(self) -> str:
        rows, self.seconds = self.seconds, {}
        if not rows:
            return ""
        total = f"  Total Execution Time: {sum(rows.values()):.4f} seconds"
        lines = (f"  {spent:.4f}  {name}" for name, spent in rows.items())
        return "\n".join(["Pass execution timing report", total, *lines, ""])


process_timer = Timer()


def set_time_passes(enable: bool) -> None:
    process_timer.is_on = bool(enable)


def report_and_reset_timings() -> str:
    return process_timer.report()
