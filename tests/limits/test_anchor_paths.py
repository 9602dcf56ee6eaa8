from ralph.application.anchoring.settings import configured
from support.campaigns import configure


def test_a_folder_that_starts_with_a_tilde_and_names_no_user_is_just_a_folder(ledger):
    configure(ledger, '[anchors]\nfolder = "~no-such-user"')
    assert configured(ledger).folder == str(ledger.path.with_name("~no-such-user"))
