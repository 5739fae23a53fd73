"""Runs oidc-provider-mock on a free port, which it prints. What it lacks is added here."""

import json
from base64 import urlsafe_b64decode
from urllib.parse import parse_qs, urlsplit

import flask
import oidc_provider_mock
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from werkzeug.serving import make_server

app = oidc_provider_mock.app(require_nonce=True)
challenges, first_answers = {}, {}


@app.after_request
def note_challenge(response):
    for code in parse_qs(urlsplit(response.location or "").query).get("code", ()):
        challenges[code] = flask.request.args["code_challenge"]
    return response


@app.before_request
def check_verifier():
    form = flask.request.form
    if "code" in form and create_s256_code_challenge(form["code_verifier"]) != challenges.get(
        form["code"]
    ):
        return {"error": "invalid_grant"}, 400
    return None


@app.after_request
def offer_offline_access(response):
    if flask.request.path.endswith("openid-configuration"):
        offered = [*response.json["scopes_supported"], "offline_access"]
        response.data = json.dumps(response.json | {"scopes_supported": offered})
    return response


@app.after_request
def mistake_a_subject(response):
    if flask.request.path == "/userinfo" and response.json.get("sub") == "mistaken":
        response.data = json.dumps({"sub": "another", "groups": ["ops"]})
    return response


@app.after_request
def keep_first_answer(response):
    if "code" in flask.request.form and response.status_code == 200:
        stated = json.loads(urlsafe_b64decode(response.json["id_token"].split(".")[1] + "=="))
        if stated["sub"] == "renewed-with-id-token":
            first_answers[response.json["refresh_token"]] = response.json
    return response


@app.before_request
def renew_with_id_token():
    """As Keycloak and Entra do."""
    return first_answers.get(flask.request.form.get("refresh_token"))


server = make_server("127.0.0.1", 0, app, threaded=True)
print(server.port, flush=True)
server.serve_forever()
