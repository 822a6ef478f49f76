"""One run in PsychoPy: rest and cued blocks, with a disc that grows with the feedback."""
from psychopy import core, event, visual

from boldloop_client import Client

TRIGGER_KEY = "5"
BLOCKS = [("rest", 12), ("face", 24), ("rest", 12), ("house", 24), ("rest", 12)]

window = visual.Window(fullscr=True, units="height")
cue, disc = visual.TextStim(window, height=0.05), visual.Circle(window, fillColor="green")
client = Client("127.0.0.1", 5556, clock=core.getTime)

event.waitKeys(keyList=[TRIGGER_KEY])
client.trigger()
end_s = 0
for name, duration_s in BLOCKS:
    client.marker(name)
    cue.text, disc.radius = "+" if name == "rest" else name, 0.05
    end_s += duration_s
    while client.run_time_s() < end_s:
        for _ in event.getKeys(keyList=[TRIGGER_KEY]):
            client.trigger()
        if (value := client.feedback()) is not None:
            disc.radius = 0.05 + 0.3 * value
        disc.draw()
        cue.draw()
        window.flip()
        if value is not None:
            client.shown()
window.close()
