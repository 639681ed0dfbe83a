"""Read files of public GitHub repositories, at fixed commits."""

import subprocess
from io import BytesIO
from pathlib import Path

COMMITS = {
    "AI-team-UoA/pyJedAI": "619b00eb18fd536ad51af8b6757d0a1c7955334b",
    "allenai/S2AFF": "f985820282c8c25cd93bbbe006b00f66e18851c1",
    "altomator/EN-data_mining": "8ce905238e49d7b079d46cd770f97732e9434061",
    "altomator/Image_Retrieval": "579d0efff5b2d23c1f7fffbf19acb23aae42e7ef",
    "chu-data-lab/AutomaticFuzzyJoin": "2e638b2dd17da41abf5ed71575cea94b1d175ccd",
    "cleanzr/italy": "b2d5b9aa092ef75d61a443ce5ed79b55866b6b83",
    "clinc/oos-eval": "828f8093932c8fe6ca7936c3d2e52903b1c523de",
    "CoLRev-Environment/bib-dedupe": "c66515a6537c666926b20a1b9a395632c472fb5b",
    "danini/magsac": "823bc56f9e7948392200777c063957eb1b3a9ade",
    "dbmodena/BrewER": "444f9f1370bfbdd58f4d51e48d624fc0dc13fd70",
    "dell-research-harvard/linktransformer": (
        "eb8061d430c37fb20a0f16d1012884090e7edb24"
    ),
    "DJ-Nieves/ARI-and-IoU-cluster-analysis-evaluation": (
        "3b0580b428ae316207cc2fb1ee89345851fc53ed"
    ),
    "Gaglia88/sparker": "f8a43dca6f0872710b6296af7675e4b06f536ad0",
    "impresso/impresso-text-acquisition": "d5c2c1a0fe40ed60e9750b5c326443ab0cc8f950",
    "jkkummerfeld/irc-disentanglement": "82ed04f9627a45d0d6f2ec3c8683c88eb408a0d5",
    "joe817/HGCN-name-disambiguation": "c893eb48f09d300134f98201bbecd25d3a0510a8",
    "jpatokal/openflights": "5a0360255a5a2ff2b9f1e9cb199716da68a8a33f",
    "matchescu/experiment-data": "2a1c33078ab10e3837b3d8567c95b1df132f7ed5",
    "moj-analytical-services/splink_datasets": (
        "75876d806d9eff72072d21878150ee50a96d5f41"
    ),
    "ncn-foreigners/blocking": "6cfda9bab507d91c5e7a852b321796fde5a1d367",
    "NickCrews/mismo": "d67c85ebd5903fe34c56ee1778870188d6bc0c7f",
    "PasqualeTurin/Geo-ER": "83063f7095539acca6317c04251307461c93752a",
    "pvn25/CategDupsRepo": "996b3efac3cc7c1ee0965f3ed523c5def2319d04",
    "qcri/data_civilizer_system": "3c732e3e8c65ea9ee4a44569b0d031bc2c17f946",
    "resteorts/almost-all-of-er": "6aa6e6445abff6bf9754127090d2ccb895a740da",
    "shenh10/mot_evaluation": "5dd51e5cb7b45992774ea150e4386aa0b02b586f",
    "TeamCohen/secondstring": "44d67bb2c8af8e03c963717ce4c799ab051583ca",
    "toshazed/address-matching-data": "0916a6aabf3be497eaba9a80c89c9e73cdc16371",
    "trungtpham/RCMSA": "0d5f3e3946015398b21e5e02c4fa541045a5a71b",
    "vega/vega-datasets": "cad85578e232704bb0453544742440038038c6a2",
    "VictorSanh/Unsupervised_Learning_HMWK": "255cf39a8ffc241a72907ada54c80d7787208510",
    "wbsg-uni-mannheim/SC-Block": "41d1bb3c616e2f24ac877b38aa3205bdbad33771",
    "ZJU-DAILY/MultiEM": "9b8e610a178cf740f4ece3b8dba6289f1272b55c",
}


class Repository:
    """One commit, which is downloaded into a folder unless that is there already."""

    def __init__(self, name: str, parent: Path) -> None:
        self.commit, self.folder = COMMITS[name], parent / name.replace("/", "+")
        if not self.folder.exists():
            partial = parent / f"{self.folder.name}.partial"
            url = f"https://github.com/{name}"
            subprocess.check_call(["git", "init", "--quiet", "--bare", partial])
            subprocess.check_call(
                ["git", "-C", partial, "fetch", "--depth=1", url, self.commit]
            )
            partial.rename(self.folder)

    def open(self, path: str) -> BytesIO:
        """Return a file's content."""
        return BytesIO(self._git("cat-file", "blob", f"{self.commit}:{path}"))

    def text(self, path: str) -> str:
        """Return a text file's content."""
        return self.open(path).read().decode()

    def files(self, folder: str) -> list[str]:
        """List the paths of all files below a folder, sorted."""
        paths = self._git("ls-tree", "-rz", "--name-only", self.commit, folder)
        return sorted(paths.decode().split("\0")[:-1])

    def _git(self, *arguments: str) -> bytes:
        return subprocess.check_output(["git", "-C", self.folder, *arguments])
