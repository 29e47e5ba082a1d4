"""A private PulseAudio server whose null sink, at 48 kHz stereo, is the default microphone."""

import contextlib
import ctypes.util
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import soundfile

from tests.rigs.needs import missing, program
from tests.rigs.server import wait_until


class SoundServer:
    def __init__(self, folder):
        self._daemon_path = program("pulseaudio", package="pulseaudio")
        self._player = program("paplay", package="pulseaudio-utils")
        if not ctypes.util.find_library("portaudio"):
            missing("PortAudio", "libportaudio2")
        if not list(Path("/usr").glob("lib*/**/libasound_module_pcm_pulse.so")):
            missing("ALSA's PulseAudio plug-in", "libasound2-plugins")
        self._socket = folder / "socket"
        self._daemon = None
        (folder / "alsa.conf").write_text("pcm.default { type pulse }\npcm.pulse { type pulse }\n")
        self.env = {
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_SOURCE": "mic.monitor",
            "PULSE_RUNTIME_PATH": str(folder / "run"),
            "PULSE_STATE_PATH": str(folder / "state"),
            # Hides the machine's real sound cards.
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        }

    def plug_in(self):
        self._socket.unlink(missing_ok=True)
        modules = [
            "module-null-sink sink_name=mic rate=48000 channels=2",
            f"module-native-protocol-unix auth-anonymous=1 socket={self._socket}",
        ]
        self._daemon = subprocess.Popen(
            [self._daemon_path, "-n", "--daemonize=no", "--exit-idle-time=-1", *(f"--load={name}" for name in modules)],
            env={**os.environ, **self.env},
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._socket.exists)

    def unplug(self):
        if self._daemon:
            self._daemon.kill()
            self._daemon.wait()

    def play(self, path):
        subprocess.run([self._player, "-d", "mic", str(path)], env={**os.environ, **self.env}, check=True)

    @contextlib.contextmanager
    def playing(self, path):
        """On a loop."""
        audio, rate = soundfile.read(path, dtype="int16", always_2d=True)
        command = [self._player, "-d", "mic", "--raw", f"--rate={rate}", f"--channels={audio.shape[1]}"]

        def feed():
            with contextlib.suppress(BrokenPipeError):
                while True:
                    player.stdin.write(audio.tobytes())

        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env={**os.environ, **self.env}) as player:
            feeder = threading.Thread(target=feed)
            feeder.start()
            try:
                yield
            finally:
                player.kill()
                feeder.join()


@contextlib.contextmanager
def sound_server():
    # pytest's own folders can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        server = SoundServer(Path(folder))
        try:
            server.plug_in()
            yield server
        finally:
            server.unplug()
