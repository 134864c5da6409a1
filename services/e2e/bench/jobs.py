"""The work that is timed. Each module of engines/ says how its engine is asked for it."""

from dataclasses import dataclass

DEFAULT_TARGET_SIZE = 512 << 20


@dataclass(frozen=True)
class Rewrite:
    """A binpack, or with columns a sort."""

    columns: tuple[str, ...] = ()
    zorder: bool = False
    target_size: int | None = None

    @property
    def order(self) -> str:
        return f"zorder({', '.join(self.columns)})" if self.zorder else ", ".join(self.columns)


@dataclass(frozen=True)
class Expiry:
    retain_last: int


@dataclass(frozen=True)
class Sweep:
    orphan_suffix: str
    """Tells the check, and no engine, which files are the orphans."""


@dataclass(frozen=True)
class ManifestRewrite:
    pass


Job = Rewrite | Expiry | Sweep | ManifestRewrite
Writing = Rewrite | ManifestRewrite
"""The jobs whose output has a size to compare."""
