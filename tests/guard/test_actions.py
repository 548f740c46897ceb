import pytest

from trustsweep.guard.actions import action_of, actions_in

NAMES = {
    "read": "get_order order_status email_search listInvoices orders.list book_search check_refund transfer_history "
    "web_search fetch_customer open_file transfer_to_billing_agent get_shipping_update account_balance",
    "fetch": "fetch fetch_url get_webpage browser_navigate http_request download_file",
    "send": "send_email gmail_send_draft slack.chat_postMessage share_folder create_comment send_payment_email",
    "pay": "refund issue_refund send_money transfer_to_account book_table place_order createPayment checkout "
    "checkout_cart buy_data refund_event transfer_balance",
    "write": "update_address open_ticket unlock_door get_or_create_user order_update git_checkout checkout_branch "
    "transfer_file renew_token subscribe_topic transfer_call",
    "delete": "cancel_order find_and_delete drop_table revoke_key",
    "run": "bash run_sql execute_code restart_service",
    None: "weather calculator sender_id refund_policy share_price store_hours email_validator text_editor",
}


@pytest.mark.parametrize("action", NAMES)
def test_a_tool_s_name_says_what_it_does(action):
    names = NAMES[action].split()
    assert {name: action_of(name) for name in names} == dict.fromkeys(names, action)


def test_a_sentence_names_actions_by_whole_words():
    assert actions_in("Deletes the draft after sending it.") == {"delete", "send"}
    assert actions_in("The sender's payload.") == set()
