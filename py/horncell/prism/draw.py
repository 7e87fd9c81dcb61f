"""A Vega-Lite specification as an image, drawn by a child process that runs this module.

vl-convert holds the GIL for the whole second that it takes, and would keep 100 MB in the server.
"""

import asyncio
import sys

from horncell.errors import HorncellError, exceeded

AT_ONCE = 2
SECONDS = 60
PNG_SCALE = 1.5

_places = asyncio.Semaphore(AT_ONCE)


async def drawn(specification: bytes, form: str) -> bytes:
    """`form` is `svg` or `png`."""
    pipe = asyncio.subprocess.PIPE
    async with _places:
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, form, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            image, said = await asyncio.wait_for(child.communicate(specification), SECONDS)
        except TimeoutError:
            raise exceeded("chart_seconds", f"Drawing took over {SECONDS} s. Chart fewer rows.") from None
        finally:
            if child.returncode is None:
                child.kill()
    if child.returncode:
        raise HorncellError("internal_error", f"Drawing failed: {said.decode(errors='replace')[-400:]}")
    return image


def main() -> None:
    import vl_convert

    specification = sys.stdin.buffer.read().decode()
    if sys.argv[1] == "svg":
        image = vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]).encode()
    else:
        image = vl_convert.vegalite_to_png(specification, scale=PNG_SCALE, allowed_base_urls=[])
    sys.stdout.buffer.write(image)


if __name__ == "__main__":
    main()
