"""Walk the blue frog to the green lily. Red drowns it, a click on the yellow lever opens the gates."""

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay, Sprite

MAPS = [
    "########|#F.....#|#......#|#..##..#|#......#|#....L.#|########",
    "########|#F.#..L#|#..#...#|#..#.~.#|#......#|#.~....#|########",
    "########|#L.=..F#|#..=...#|#..=.~.#|#..=...#|#..=...#|#####*##",
    "########|#..#..F#|#L.#.~.#|#..#...#|#~.##.##|#......#|########",
]
COLOURS = {"#": 3, "F": 9, "L": 14, "~": 8, "=": 13, "*": 11}
WAYS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
CELL, LIFE = 7, 64


def level_of(text):
    return Level(
        sprites=[
            Sprite(np.full((CELL, CELL), COLOURS[mark]), mark, x * CELL, y * CELL, layer=mark == "F")
            for y, row in enumerate(text.split("|"))
            for x, mark in enumerate(row)
            if mark in COLOURS
        ]
    )


class Life(RenderableUserDisplay):
    left = LIFE

    def render_interface(self, frame):
        frame[63, : self.left] = 6
        return frame


class Pond(ARCBaseGame):
    def __init__(self):
        self.life = Life()
        camera = Camera(background=5, interfaces=[self.life])
        super().__init__("pond", list(map(level_of, MAPS)), camera, available_actions=[1, 2, 3, 4, 6])

    def on_set_level(self, level):
        print("A game may print.")
        self.life.left = LIFE

    def step(self):
        if self.action.id != GameAction.RESET:
            self.life.left -= 1
            self.click(**self.action.data) if self.action.id == GameAction.ACTION6 else self.walk()
            if not self.life.left:
                self.lose()
        self.complete_action()

    def click(self, x, y):
        if self.mark_at(x, y) == "*":
            for gate in self.current_level.get_sprites_by_name("="):
                self.current_level.remove_sprite(gate)

    def walk(self):
        [frog], (dx, dy) = self.current_level.get_sprites_by_name("F"), WAYS[self.action.id.value]
        ahead = self.mark_at(frog.x + dx * CELL, frog.y + dy * CELL)
        if ahead in ("#", "=", "*"):
            return
        frog.move(dx * CELL, dy * CELL)
        if ahead == "L":
            self.next_level()
        elif ahead == "~":
            self.lose()

    def mark_at(self, x, y):
        corner = x - x % CELL, y - y % CELL
        return next(
            (each.name for each in self.current_level.get_sprites() if (each.x, each.y) == corner), None
        )
