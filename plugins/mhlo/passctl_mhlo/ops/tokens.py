"""Tokens, and the transfers that they put in order."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    BOOL,
    PURE,
    STRING,
    UNFOLDABLE,
    VARIADIC,
    ArrayAttr,
    Op,
    Plain,
    Shapes,
    Type,
    Value,
    attribute,
    operand,
    operands,
)
from passctl_mhlo.ops.codecs import CHANNEL, PADDING, Channel, Padding
from passctl_mhlo.ops.common import ANY, TOKEN, TOKENS, hlo


class TokenSource(Op, dialect=hlo, returns=TOKEN):
    """Gives a token."""

    def shape(self, s: Shapes) -> Type:
        return TOKENS[self.spelling] if s.inferring else s.declared()


class CreateToken(TokenSource, name="create_token", traits=[PURE, UNFOLDABLE]):
    """A token that waits for nothing."""

    syntax = "attr-dict `:` type(results)"


class AfterAll(TokenSource, name="after_all", traits=[PURE, UNFOLDABLE]):
    """A token that waits for all of `inputs`."""

    inputs: Sequence[Value] = operands(TOKEN)
    syntax = "$inputs attr-dict `:` same-type"


class Outfeed(TokenSource, name="outfeed"):
    """Writes `inputs` to the host's queue."""

    inputs: Sequence[Value] = operands(ANY)
    token: Value = operand(TOKEN)
    outfeed_config: str = attribute(STRING, default="")


class Send(TokenSource, name="send"):
    """Sends `inputs` over a channel, to the host or to another device."""

    inputs: Sequence[Value] = operands(ANY)
    token: Value = operand(TOKEN)
    channel_handle: Channel = attribute(CHANNEL)
    is_host_transfer: bool = attribute(BOOL, default=False)
    source_target_pairs: Padding | None = attribute(PADDING, default=None)


class Receiver(Op, dialect=hlo, results=VARIADIC, returns=ANY | TOKEN):
    """Gives tensors from outside the program, then a token. Build it with `types=`."""

    token: Value = operand(TOKEN)


class Infeed(Receiver, name="infeed"):
    """Reads tensors from the host's queue. The last result is a token."""

    infeed_config: str = attribute(STRING, default="")
    layout: ArrayAttr | None = attribute(Plain(ArrayAttr), default=None)


class Recv(Receiver, name="recv"):
    """Receives tensors over a channel. The last result is a token."""

    channel_handle: Channel = attribute(CHANNEL)
    is_host_transfer: bool = attribute(BOOL, default=False)
    source_target_pairs: Padding | None = attribute(PADDING, default=None)
