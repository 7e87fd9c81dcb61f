"""The child process that draws charts. It ends when its input does.

A request is a line: the format, a space and a Vega-Lite specification. A reply is a line of `image` or
`error` and a size, and then that many bytes.
"""

import sys

import vl_convert

PNG_SCALE = 1.5


def painted(form: str, specification: str) -> bytes:
    if form == "svg":
        return vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]).encode()
    return vl_convert.vegalite_to_png(specification, scale=PNG_SCALE, allowed_base_urls=[])


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        try:
            kind, reply = b"image", painted(*line.decode().split(" ", 1))
        except ValueError as error:
            kind, reply = b"error", str(error).encode()
        sys.stdout.buffer.write(b"%s %d\n%s" % (kind, len(reply), reply))
        sys.stdout.buffer.flush()
