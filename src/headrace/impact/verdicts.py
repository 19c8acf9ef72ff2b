"""A change and its verdict, and the settings that say which verdicts fail."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field

from headrace.impact.affected import Affected

# Least serious first.
Verdict = Literal["cosmetic", "additive", "changes values", "changes rows", "unknown", "breaking"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
Threshold = Literal["cosmetic", "additive", "values", "rows", "unknown", "breaking", "never"]
THRESHOLDS: tuple[Threshold, ...] = get_args(Threshold)


class Change(Struct):
    verdict: Verdict
    unique_id: str
    name: str
    file: str
    column: str | None
    message: str
    # The names of the members that would fail.
    breaks: list[str] = []
    way_out: str | None = None
    fails: bool = False
    affected: Affected = field(default_factory=Affected)


class MaturitySettings(Struct, forbid_unknown_fields=True):
    fail_on: Threshold | None = None
    notice_days: Annotated[int, Meta(ge=0, le=3650)] = 0


class Maturities(Struct, forbid_unknown_fields=True):
    high: MaturitySettings = field(default_factory=MaturitySettings)
    medium: MaturitySettings = field(default_factory=MaturitySettings)
    low: MaturitySettings = field(default_factory=MaturitySettings)


class Settings(Struct, forbid_unknown_fields=True):
    """The `impact:` section of headrace.yml."""

    fail_on: Threshold = "breaking"
    maturity: Maturities = field(default_factory=Maturities)

    def of(self, maturity: str | None) -> MaturitySettings:
        found: MaturitySettings = getattr(self.maturity, maturity or "low")
        return found

    def fails(self, change: Change) -> bool:
        """A maturity's threshold can only be stricter than the project's."""
        own = [self.of(exposure.maturity).fail_on for exposure in change.affected.exposures]
        lowest = min(THRESHOLDS.index(each) for each in (self.fail_on, *own) if each)
        return VERDICTS.index(change.verdict) >= lowest

    def notice_days(self, affected: Affected) -> int:
        return max((self.of(each.maturity).notice_days for each in affected.exposures), default=0)
