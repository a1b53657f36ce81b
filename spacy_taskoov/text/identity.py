"""When two texts count as the same one."""

from collections.abc import Iterable
from hashlib import blake2b


def text_id(words: Iterable[str], *, any_tokens: bool = False) -> int:
    """A 64-bit fingerprint of these words. It is stored, so it must never change.

    With `any_tokens` it is the same however the text is spaced or cut into tokens.
    """
    text = "".join("".join(words).split()) if any_tokens else "\0".join(words)
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
